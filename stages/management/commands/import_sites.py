import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.db import database
from crawlmgr.errors import Refused
from sites import lists
from sites.operations import log_licence
from stages import operations


class Command(commands.Command):
    help = "Add or change sites from a list: CSV, TSV, xlsx, JSON, or one URL a line."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="the list, or - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="say what would happen, and change nothing")
        parser.add_argument("--skip-errors", action="store_true", help="import the rows that have no problem")

    def handle(self, *args: Any, **options: Any) -> None:
        plan = lists.plan_import(_read(options["file"]), as_admin=True)
        ignored = [f"ignored columns: {', '.join(plan.ignored_columns)}"] if plan.ignored_columns else []
        for line in [*ignored, *plan.notes, *map(str, plan.problems)]:
            self.stderr.write(printable(line), style_func=str)
        if options["dry_run"]:
            self._show(plan)
        if plan.problems and not options["skip_errors"]:
            rows = "1 row has" if plan.bad_rows == 1 else f"{plan.bad_rows:,} rows have"
            raise Refused(f"{rows} problems, so nothing was imported; --skip-errors imports the others")
        if not options["dry_run"]:
            with database.writing():
                operations.apply_import(plan)
                for change in (*plan.added, *plan.changed):
                    log_licence(change.before.publisher_licence if change.before else "", change.site, command_user())
            self.stdout.write(_summary(plan, "added", "changed", "skipped"))

    def _show(self, plan: lists.ImportPlan) -> None:
        for change in plan.added:
            self.stdout.write(f"add {change.site.slug}: {' '.join(change.site.start_urls)}")
        for change in plan.changed:
            for name in change.fields:
                old, new = (repr(getattr(site, name))[:200] for site in (change.before, change.site))
                self.stdout.write(f"change {change.site.slug}: {name} from {old} to {new}")
        self.stdout.write(f"Dry run: {_summary(plan, 'to add', 'to change', 'with problems')}")


def _read(name: str) -> lists.SiteList:
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            data = file.read(lists.MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"cannot read {name}: {error.strerror}") from None
    return lists.read_list(data, "standard input" if name == "-" else name)


def _summary(plan: lists.ImportPlan, added: str, changed: str, bad: str) -> str:
    text = f"{len(plan.added):,} {added}, {len(plan.changed):,} {changed}, {len(plan.unchanged):,} unchanged"
    return f"{text}, {plan.bad_rows:,} {bad}" if plan.problems else text
