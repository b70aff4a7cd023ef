"""The base of crawlmgr's commands."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection

from crawlmgr.config.s3_urls import hide_secrets
from crawlmgr.console.terminal import one_line_errors
from crawlmgr.db import database, migrating
from crawlmgr.errors import Refused, Unavailable

BAD_USAGE = 2


class Command(BaseCommand):
    """Gets the database ready, and turns what a user can mend into an error of one line."""

    requires_system_checks: list[str] = []
    needs_database = True
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser("crawlmgr", subcommand, **kwargs)
        if parser.called_from_command_line:
            one_line_errors(parser)
        return parser

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.needs_database:
                prepare_database()
            return super().execute(*args, **options)
        except Refused as error:
            raise Problem(str(error), returncode=BAD_USAGE) from None
        except ValidationError as error:
            raise Problem(" ".join(error.messages), returncode=BAD_USAGE) from None
        except Unavailable as error:
            raise Problem(str(error)) from None
        except database.OUTAGES as error:
            raise Problem(
                f"the database {database.trouble()} ({str(error).splitlines()[0]}); try `crawlmgr doctor`"
            ) from None


class Problem(CommandError):
    def __str__(self) -> str:
        return hide_secrets(super().__str__())


Problem.__name__ = "error"  # Django prints the name of the class before the message


def prepare_database() -> None:
    with migrating.opening():  # SQLite does not wait for another process's switch to WAL
        if migrating.is_migrated():
            return
    if settings.CELERY_BROKER_URL and connection.vendor != "sqlite":
        raise Refused("the database is not up to date; run `crawlmgr migrate`, the fleet's release step")
    migrating.migrate()
