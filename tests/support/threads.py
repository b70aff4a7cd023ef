"""Threads that use the database. One that ends with its connection open keeps a place in PostgreSQL's pool for good."""

import threading
from contextlib import closing

from django.db import connection
from django.db.backends.signals import connection_created
from django.dispatch import receiver

_users = {}  # the thread of each of Django's connections


def in_background(work, *args):
    """Gives the started thread."""

    def run():
        with closing(connection):
            work(*args)

    (thread := threading.Thread(target=run)).start()
    return thread


def others_are_connected():
    others = set(threading.enumerate()) - {threading.current_thread()}
    return any(wrapper.connection for wrapper, thread in _users.copy().items() if thread in others)


def close_leaked_connections():
    """Gives the names of the threads that have left one open."""
    ended = {wrapper: _users.pop(wrapper) for wrapper, thread in _users.copy().items() if not thread.is_alive()}
    leaked = {wrapper: thread.name for wrapper, thread in ended.items() if wrapper.connection}
    for wrapper in leaked:
        wrapper.inc_thread_sharing()
        wrapper.close()
    return list(leaked.values())


@receiver(connection_created)
def _note_user(connection, **signal):
    if connection.vendor == "postgresql":
        _users[connection] = threading.current_thread()
