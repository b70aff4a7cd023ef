"""What the commands that print a result have in common."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analytics.queries import limits
from analytics.queries.results import Cell, Result, shown
from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.web.formatting import counted
from stages.management import display
from stages.management.display import say
from stages.management.output import output_format, writing_to

MAX_CELL = 200  # characters in a table; --json and --csv give all
EXTENSIONS = (".csv", ".json")


class AnswerCommand(commands.Command):
    def add_answer_arguments(self, parser: CommandParser) -> None:
        group = parser.add_argument_group("the answer")
        group.add_argument("--limit", "--top", type=int, metavar="N", help=f"rows; by default, {limits.DEFAULT_ROWS}")
        form = group.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="print it as JSON")
        form.add_argument("--csv", action="store_true", help="print it as CSV")
        form.add_argument("--output", "-o", type=Path, metavar="FILE", help="write it to a .csv or .json file")

    def give(self, result: Result, options: dict[str, Any]) -> None:
        if options["output"]:
            _write(result, options["output"])
        elif options["json"]:
            self.stdout.write(json.dumps(asdict(result)))
        elif options["csv"]:
            text = result.as_csv().decode("utf-8-sig")
            self.stdout.write(printable(text.replace("\r\n", "\n")) if self.stdout.isatty() else text, ending="")
        else:
            self._print_table(result)
        cut = [f"This is cut off after {counted(len(result.rows), 'row')}."] if result.truncated else []
        for note in [*result.notes, *cut]:
            say(display.console(self.stderr), note, "dim")

    def _print_table(self, result: Result) -> None:
        out = display.console(self.stdout)
        if not result.rows:
            return say(out, "No rows.")
        names = [printable(name) for name in result.columns]
        table = display.table(*names, numeric=[name for at, name in enumerate(names) if result.is_numeric(at)])
        for row in result.rows:
            table.add_row(*map(_short, row))
        return out.print(table)


def _short(cell: Cell) -> str:
    text = printable(" ".join(shown(round(cell, 6) if isinstance(cell, float) else cell)[: 2 * MAX_CELL].split()))
    return text if len(text) <= MAX_CELL else f"{text[:MAX_CELL]}…"


def _write(result: Result, path: Path) -> None:
    extension = output_format(path, EXTENSIONS)
    with writing_to(path) as file:
        file.write(result.as_csv() if extension == ".csv" else json.dumps(asdict(result)).encode())
