import gc
import os
import shutil
from contextlib import ExitStack
from datetime import UTC, timedelta

import pytest
from django.apps import apps
from django.contrib.contenttypes.management import create_contenttypes
from django.db import connection, connections
from django.db.models.signals import post_migrate
from django.test.utils import setup_databases
from django.utils import timezone
from hypothesis import settings as hypothesis_settings

from crawlmgr.db import database, migrating
from tests.support import threads
from tests.support.environment import SERVICES
from tests.support.processes import Installation, wait_until
from tests.support.web import WebSite

pytest_plugins = ["tests.support.clients"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
hypothesis_settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "database: uses the test database, which may be SQLite or PostgreSQL")
    config.addinivalue_line("markers", "one_database: is slow, and runs no SQL that other tests do not")
    config.addinivalue_line("markers", "slow: drives a browser, or takes about half a minute; a bare bin/test omits it")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("database")
        if "tab" in item.fixturenames:
            item.add_marker("slow")


def pytest_collection_finish():
    """As in a worker. Otherwise Python looks through every collected test for cycles, again and again."""
    gc.set_threshold(50_000)
    gc.freeze()


def pytest_make_parametrize_id(val, argname):
    """gzip and zip files hold the time, and pytest's workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("services") and not SERVICES:
        pytest.skip('needs servers: eval "$(bin/services up)"')


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CRAWLMGR_TEST_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """As the first command makes it, which is far quicker than pytest-django's way."""
    # Roles stand in for Django's permissions, and making those again after each test would take most of its time.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.disconnect(create_contenttypes)
    with django_db_blocker.unblock():
        if connection.vendor == "sqlite":
            migrating.migrate()
            yield
        else:
            setup_databases(verbosity=0, interactive=False, serialized_aliases=[])
            yield
            connection.close()
            connection.close_pool()
            with connection._nodb_cursor() as cursor:  # by force, as the heartbeat's thread may connect at any time
                cursor.execute(f'DROP DATABASE "{connection.settings_dict["NAME"]}" WITH (FORCE)')


@pytest.fixture(autouse=True)
def connections_are_given_back():
    yield
    leakers = threads.close_leaked_connections()
    assert not leakers, f"ended without closing its database connection: {', '.join(leakers)}"


@pytest.fixture
def state(transactional_db):
    """An empty database and cache for work that runs in threads."""
    from django.core.cache import cache

    from stages.execution import leases

    cache.clear()
    apps.get_model("contenttypes.ContentType").objects.clear_cache()
    leases.shutdown.set(False)
    yield
    # The tables are emptied next, which could deadlock with a heartbeat for a lease that the test has left.
    for holder in list(leases._heartbeat._holders.values()):
        holder.close()
    wait_until(lambda: not threads.others_are_connected())


@pytest.fixture
def stored(state, settings, tmp_path, monkeypatch):
    """A folder of storage that no other test has used."""
    from crawlmgr.storage import places
    from stages import files

    watch = files.store().watch  # first, as it is made only once
    own = {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"location": tmp_path / "storage"}}
    settings.STORAGES = settings.STORAGES | {"default": own}
    place = places.own_storage()
    place.watch = watch
    monkeypatch.setattr(files, "store", lambda: place)
    return tmp_path / "storage"


@pytest.fixture
def clock(monkeypatch):
    """Moves Django's and the database's time on. Leases and delays still pass at the real speed."""
    real_django, real_database = timezone.datetime, database.now

    class Clock(real_django):
        offset = timedelta()

        @classmethod
        def now(cls, tz=UTC):
            return real_django.now(tz) + cls.offset

        @classmethod
        def advance(cls, span):
            cls.offset += span

    monkeypatch.setattr(timezone, "datetime", Clock)
    if connection.vendor != "sqlite":
        monkeypatch.setattr(database, "now", lambda: real_database() + Clock.offset)
    return Clock


@pytest.fixture
def serve():
    """Starts a `WebSite`, whose routes may use the database."""
    with ExitStack() as stack:

        def start(routes=None, **options):
            site = WebSite(routes, clean_up=connections.close_all, **options)
            stack.callback(site.stop)
            return site

        yield start


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("migrated"))
    installation("status")
    return installation.home


@pytest.fixture
def install(tmp_path, migrated_home):
    """Makes an `Installation`, with its embedded database already created."""
    with ExitStack() as stack:

        def make(name="installation", **environment):
            installation = Installation(tmp_path / name, **environment)
            shutil.copytree(migrated_home, installation.home)
            stack.callback(installation.close)
            return installation

        yield make


@pytest.fixture
def crawlmgr(install):
    return install()
