from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analytics.datasets.recipe import Recipe
from analytics.management import recipe_flags
from analytics.search.searches import ANY, PURPOSES
from crawlmgr.console import commands
from crawlmgr.engine import formats
from crawlmgr.engine.records import Record
from crawlmgr.web.formatting import counted
from stages.management import display, output
from stages.management.display import say

PAGE = 5000


class Command(commands.Command):
    help = "Write what was added, changed and removed in all sites since the last time."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--output", "-o", type=Path, required=True, metavar="FILE", help=", ".join(formats.FORMATS))
        add("--cursor", default="", help="as the last call printed it; without one, everything counts as added")
        add("--tag", default="", help="only sites with this tag")
        add("--site", default="", metavar="SLUG", help="only this site")
        add("--purpose", choices=PURPOSES, default=ANY, help="leave out what is reserved against it")
        recipe_flags.add_chunk_flags(add)

    def handle(self, *args: Any, **options: Any) -> None:
        from analytics.feed import pages
        from analytics.feed.changes import Changes

        page = pages.Page([], options["cursor"].strip(), has_more=True)

        def rows() -> Iterator[Record]:
            nonlocal page
            while page.has_more:
                page = pages.read(page.cursor, recipe, PAGE, tag=options["tag"], site=options["site"])
                yield from page.rows

        extension = output.output_format(options["output"], formats.FORMATS)
        recipe = Recipe(purpose=options["purpose"].replace(ANY, ""), **recipe_flags.chunk_options(options))
        with output.writing_to(options["output"]) as file:
            count = formats.write(rows(), extension, file, Changes(recipe).kind)
        say(
            display.console(self.stderr),
            f"Wrote {counted(count, 'change')} to {options['output']}. The next cursor is:",
        )
        self.stdout.write(page.cursor)
