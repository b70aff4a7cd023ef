import getpass
import sys
import time
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from crawlmgr.accounts import users
from crawlmgr.accounts.forms import AdministratorForm
from crawlmgr.console import commands
from crawlmgr.console.processes import Children, listen
from crawlmgr.db import database, migrating
from stages.execution import leases
from stages.execution.loop import Loop
from stages.management.running import stopping_on_signals

LOOK_SECONDS = 0.25


class Command(commands.Command):
    help = "Start the admin and API on loopback, with the scheduler and workers, until Ctrl-C."
    needs_database = False  # it is the release step too

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes a free one")

    def handle(self, *args: Any, **options: Any) -> None:
        with listen(options["port"]) as listener:
            if settings.CELERY_BROKER_URL:
                migrating.migrate()
            commands.prepare_database()
            if not users.has_administrator() and sys.stdin.isatty() and sys.stdout.isatty():
                self._ask_for_administrator()
            with stopping_on_signals(), Children() as children:
                children.start_web(listener)
                self._announce(f"http://127.0.0.1:{listener.getsockname()[1]}")
                _work(children)

    def _ask_for_administrator(self) -> None:
        self.stdout.write("There is no administrator yet. Leave the name empty to create one in the browser instead.")
        while username := _typed("Name: "):
            passwords = {"password": getpass.getpass("Password: "), "again": getpass.getpass("Password again: ")}
            form = AdministratorForm({"username": username, **passwords})
            if form.is_valid():
                form.save()
                return
            for name, errors in form.errors.items():
                self.stderr.write(f"{form[name].label}: {' '.join(map(str, errors))}")

    def _announce(self, origin: str) -> None:
        self.stdout.write(f"crawlmgr is up at {origin}/admin/ (Ctrl-C stops it)")
        if not users.has_administrator():
            self.stdout.write(f"Create the administrator at {origin}/admin/setup/{users.setup_key()}/")
        self.stdout.flush()


def _work(children: Children) -> None:
    def watch() -> None:
        if (ended := children.ended()) and not leases.shutdown:
            raise commands.Problem(f"the {ended[0]} process has ended, so all the others were stopped")

    if not settings.CELERY_BROKER_URL:
        return Loop().run(watch)
    children.start_fleet()
    database.let_go()
    while not leases.shutdown:
        watch()
        time.sleep(LOOK_SECONDS)
    return None


def _typed(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except EOFError:
        return ""
