import math
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser

from analytics.datasets.recipe import Recipe
from analytics.management import recipe_flags
from analytics.queries import scope
from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.engine import formats
from crawlmgr.engine.formats import markdown
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.storage import atomic
from crawlmgr.web.formatting import counted
from stages.corpus import exports
from stages.management import display, output
from stages.management.display import say
from stages.models import Snapshot

if TYPE_CHECKING:
    from analytics.datasets.selection import Selection

SHARD_FORMATS = ("parquet", "jsonl", "jsonl.gz")
SHARD_MB = 256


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
        add = parser.add_argument_group("a sharded dataset, with a manifest and a card").add_argument
        add("--to", metavar="PLACE", help="an empty folder, or s3://bucket/prefix")
        add("--format", choices=SHARD_FORMATS, help="of the shards; by default, parquet")
        add("--shard-mb", type=float, metavar="N", help=f"of text in a shard; by default, {SHARD_MB}")
        add("--overwrite", action="store_true", help="replace the export that is there")
        recipe_flags.add_flags(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        _check_destination(options)
        extension = output.output_format(options["output"]) if options["output"] else ""
        recipe = recipe_flags.recipe_of(options)
        if options["output"] and recipe == Recipe():
            self._export_as_stored(options)
        elif options["since"] is not None:
            self._export_changes(recipe, extension, options)
        else:
            self._export_selection(recipe, extension, options)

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
            selection = Selection(chosen, recipe, confirm)
            if options["to"]:
                return selection, f"{counted(_write_shards(selection, options), 'shard')}, with a manifest and a card"
            if options["markdown"]:
                return selection, _write_markdown(selection, options["markdown"])
            with atomic.output(options["output"]) as file:
                formats.write(selection, extension, file, selection.kind)
            return selection, str(options["output"])

        sites = scope.chosen_sites(options["sites"], options["tag"])
        if extension == exports.WARC:
            raise Refused("a WARC file holds pages as they were fetched, so filters, masking and chunks do not apply")
        try:
            with output.failing_to_write(options["output"]) if options["output"] else nullcontext():
                self._report(*exports.despite_takedowns(sites, build))
        except (OSError, Unavailable) as error:
            raise commands.Problem(f"the export failed: {type(error).__name__}: {error}") from None

    def _report(self, selection: "Selection", where: str) -> None:
        out, counts = display.console(self.stderr), selection.counts
        chunked = f" as {counted(counts.rows, 'chunk')}" if selection.recipe.chunk_size else ""
        say(out, f"Wrote {counts.kept:,} of {counted(counts.read, 'record')}{chunked} to {where}")
        for reason, count in counts.dropped.most_common():
            say(out, f"{count:>9,} dropped: {reason}", "dim")
        for kind, count in counts.masked.most_common():
            say(out, f"{count:>9,} masked: {kind}", "dim")
        if counts.unjudged:
            say(out, f"{counts.unjudged:>9,} not judged for quality, as they are not in English", "dim")


def _check_destination(options: dict[str, Any]) -> None:
    if sum(bool(options[name]) for name in ("output", "markdown", "to")) != 1:
        raise Refused("give either --output FILE, or --to PLACE for a sharded dataset, or --markdown FOLDER")
    if not options["to"] and (options["format"] or options["shard_mb"] is not None or options["overwrite"]):
        raise Refused("--format, --shard-mb and --overwrite go with --to; the format of --output follows its extension")
    if options["shard_mb"] is not None and not 0 < options["shard_mb"] <= 1_000_000:
        raise Refused("--shard-mb must be above 0 and at most 1,000,000")


def _write_markdown(selection: "Selection", path: Path) -> str:
    try:
        with atomic.folder(path) as folder:
            markdown.write_folder(selection, folder)
    except ValueError as error:
        raise Refused(str(error)) from None
    return str(path)


def _write_shards(selection: "Selection", options: dict[str, Any]) -> int:
    from analytics.datasets import shards

    shard_format, size = options["format"] or SHARD_FORMATS[0], math.ceil((options["shard_mb"] or SHARD_MB) * MEBIBYTE)
    overwrite, options["overwrite"] = options["overwrite"], True  # after a takedown, it replaces its own first try
    manifest = shards.write(selection, options["to"], shard_format, size, command_user(), overwrite=overwrite)
    return len(manifest["shards"])
