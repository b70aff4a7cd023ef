from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser

from analytics.datasets import operations
from analytics.datasets.options import SHARD_FORMATS, SHARD_MB, Group
from analytics.datasets.recipe import Recipe
from analytics.management import building, recipe_flags
from analytics.queries import scope
from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.engine import formats
from crawlmgr.engine.formats import markdown
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.storage import atomic
from crawlmgr.web.formatting import counted
from stages.corpus import exports
from stages.management import display, output
from stages.management.display import say
from stages.models import Snapshot

if TYPE_CHECKING:
    from analytics.datasets.selection import Selection

__all__ = ["SHARD_FORMATS", "SHARD_MB", "Command"]


class Command(commands.Command):
    help = "Write the published records to a file, as Markdown files, or as a sharded dataset to a folder or S3."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("sites", nargs="*", metavar="SITE", help="a slug or start URL; by default, all sites")
        output.add_output_argument(parser)
        parser.add_argument(
            "--since",
            type=int,
            metavar="RUN",
            help="only what was added, changed or removed after this run; by default, of its site",
        )
        parser.add_argument(
            "--markdown", type=Path, metavar="FOLDER", help="write a Markdown file with front matter for each record"
        )
        recipe_flags.add_flags(parser, [Group.SOURCES, Group.FILTERS, Group.ROWS, Group.FILES])
        parser.add_argument("--overwrite", action="store_true", help="with --to, replace the dataset that is there")

    def handle(self, *args: Any, **options: Any) -> None:
        _check_destination(options)
        extension = output.output_format(options["output"]) if options["output"] else ""
        if options["to"] and options["since"] is None:
            given, here = recipe_flags.given(options), {"overwrite": options["overwrite"], "is_here": True}
            return building.finish(
                display.console(self.stderr), operations.build_unsaved(given, command_user(), **here)
            )
        recipe = recipe_flags.recipe_of(options)
        if options["output"] and recipe == Recipe():
            return self._export_as_stored(options)
        if options["since"] is not None:
            return self._export_changes(recipe, extension, options)
        return self._export_selection(recipe, extension, options)

    def _export_as_stored(self, options: dict[str, Any]) -> None:
        out, references, tags = display.console(self.stderr), options["sites"], options["tag"]
        if options["since"] is None:
            return output.write_output(out, scope.chosen_sites(references, tags), options["output"])
        since, sites, deleted = scope.for_changes(options["since"], references, tags)
        return output.write_output(out, sites, options["output"], since, deleted)

    def _export_changes(self, recipe: Recipe, extension: str, options: dict[str, Any]) -> None:
        from analytics.feed.changes import Changes

        def build(chosen: list[Snapshot], confirm: Callable[[], None]) -> int:
            with atomic.output(options["output"]) as file:
                rows = changes.completed(changes.since(run, chosen, deleted))
                count = formats.write(rows, extension, file, changes.kind)
                confirm()
            return count

        if extension not in formats.FORMATS:
            raise Refused("--since gives changes to apply, so it needs --output with a file of records")
        changes = Changes(recipe)
        run, sites, deleted = scope.for_changes(options["since"], options["sites"], options["tag"])
        with output.failing_to_write(options["output"]):
            count = exports.despite_takedowns(sites, build)
        say(display.console(self.stderr), f"Wrote {counted(count, 'change')} to {options['output']}")

    def _export_selection(self, recipe: Recipe, extension: str, options: dict[str, Any]) -> None:
        from analytics.datasets.selection import Selection

        def build(chosen: list[Snapshot], confirm: Callable[[], None]) -> tuple[Selection, str]:
            selection = Selection(chosen, recipe, confirm, watch)
            if options["markdown"]:
                return selection, _write_markdown(selection, options["markdown"])
            with atomic.output(options["output"]) as file:
                formats.write(selection, extension, file, selection.kind, warnings)
            return selection, str(options["output"])

        warnings: set[str] = set()
        out, sites = display.console(self.stderr), scope.chosen_sites(options["sites"], options["tag"])
        if extension == exports.WARC:
            raise Refused(operations.UNFILTERABLE)
        try:
            failing = output.failing_to_write(options["output"]) if options["output"] else nullcontext()
            with failing, building.watching(out) as watch:
                selection, where = exports.despite_takedowns(sites, build)
        except (OSError, Unavailable) as error:
            raise commands.Problem(f"the export failed: {type(error).__name__}: {error}") from None
        counts = vars(selection.counts) | {"kept": selection.counts.kept}
        building.report(out, counts, where, is_chunked=bool(recipe.chunk_size))
        for warning in warnings:
            say(out, warning, "yellow")


def _check_destination(options: dict[str, Any]) -> None:
    if sum(bool(options[name]) for name in ("output", "markdown", "to")) != 1:
        raise Refused("give either --output FILE, or --to PLACE for a sharded dataset, or --markdown FOLDER")
    if not options["to"] and (options["format"] or options["shard_mb"] is not None or options["overwrite"]):
        raise Refused("--format, --shard-mb and --overwrite go with --to; the format of --output follows its extension")


def _write_markdown(selection: "Selection", path: Path) -> str:
    try:
        with atomic.folder(path) as folder:
            markdown.write_folder(selection, folder)
    except ValueError as error:
        raise Refused(str(error)) from None
    return str(path)
