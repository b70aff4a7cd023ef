import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from analytics.datasets import operations, options
from analytics.datasets.options import Group
from analytics.management import building, recipe_flags
from analytics.models import Dataset, SavedRecipe
from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.errors import Refused
from stages.management import display
from stages.management.display import say

ACTIONS = {
    "list": "the recipes, with their latest builds; the default",
    "add": "save a new one",
    "edit": "change the options that are given",
    "show": "its options",
    "sample": "what it would drop, with any options given on top, which are not saved",
    "build": "build it, or go on with its build",
    "cancel": "stop its build",
    "download": "write its latest dataset to a ZIP file",
    "delete": "delete it, and its datasets in crawlmgr's storage",
}


class Command(commands.Command):
    help = "Save the options of a training set under a name, and build it."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = "; ".join(f"{name}: {text}" for name, text in ACTIONS.items())
        parser.add_argument("action", nargs="?", default="list", choices=list(ACTIONS), metavar="ACTION", help=actions)
        parser.add_argument("name", nargs="?", metavar="NAME")
        parser.add_argument("sites", nargs="*", metavar="SITE", help="a slug or start URL; by default, all sites")
        parser.add_argument("--unset", action="append", default=[], metavar="OPTION", help="with edit, such as dedupe")
        parser.add_argument("--rename", metavar="NAME", help="with edit")
        parser.add_argument("--no-wait", action="store_true", help="with build, leave the work to the workers")
        parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="with download; by default, NAME.zip")
        parser.add_argument("--json", action="store_true", help="with list, show and sample")
        recipe_flags.add_flags(parser, Group)

    def handle(self, *args: Any, **flags: Any) -> None:
        self.out, self.flags = display.console(self.stdout), flags
        action, name = flags["action"], flags["name"]
        if action not in ("add", "edit", "sample") and (options.cleaned(flags) or flags["unset"] or flags["rename"]):
            raise Refused(f"{action} takes no options of a recipe; `crawlmgr recipes edit NAME` changes them")
        if action == "list":
            return self._list()
        if not name:
            raise Refused(f"name the recipe: `crawlmgr recipes {action} NAME`")
        if action == "add":
            return self._saved(operations.save(name, recipe_flags.given(flags), command_user()))
        return getattr(self, f"_{action}")(operations.recipe_named(name))  # type: ignore[no-any-return]

    def _list(self) -> None:
        recipes = list(map(_described, SavedRecipe.objects.all()))
        if self.flags["json"]:
            return self.stdout.write(json.dumps(recipes, cls=DjangoJSONEncoder, indent=2))
        table = display.table("recipe", "latest build", "records", "next build", numeric=["records"])
        for one in recipes:
            latest, due = one["latest"] or {}, one["next_build_at"]
            status = f"{latest['status']} (dataset {latest['id']})" if latest else "none"
            table.add_row(
                one["name"],
                status,
                f"{latest.get('records', 0):,}",
                f"{timezone.localtime(due):%Y-%m-%d %H:%M}" if due else "-",
            )
        return self.out.print(table if recipes else "There are no recipes; `crawlmgr recipes add NAME` makes one.")

    def _edit(self, saved: SavedRecipe) -> None:
        self._saved(operations.save(self.flags["rename"] or saved.name, self._changed(saved), command_user(), saved))

    def _show(self, saved: SavedRecipe) -> None:
        if self.flags["json"]:
            return self.stdout.write(json.dumps(_described(saved), cls=DjangoJSONEncoder, indent=2))
        for name, value in options.in_words(saved.options).items():
            say(self.out, f"{options.OPTIONS[name].flag.removeprefix('--'):<15}{value}")
        return None if saved.options else say(self.out, "All sites, with no filters.")

    def _sample(self, saved: SavedRecipe) -> None:
        from analytics.datasets import sample

        given = self._changed(saved)
        found = sample.take(operations.snapshots_for(given), options.recipe_of(given, for_dataset=True))
        if self.flags["json"]:
            return self.stdout.write(json.dumps(found.as_json(), indent=2))
        say(
            self.out,
            f"{found.judged:,} of {found.records:,} records were judged. About {found.kept:.0%} would be kept.",
        )
        table = display.table("", "records", *found.steps, "kept", numeric=["records", *found.steps, "kept"])
        table.add_row("all", f"{found.judged:,}", *(f"{share:.0%}" for share in (*found.steps.values(), found.kept)))
        for one, counts in (row for _, rows in found.tables() for row in rows):
            table.add_row(
                printable(one.name or "unknown"),
                f"{one.records:,}",
                *(f"{count / one.records:.0%}" for count in counts),
            )
        self.out.print(table)
        for example in (one for one in found.examples if one.rule):
            say(self.out, f"{example.url}: {example.why}")
            say(self.out, f"  {' '.join(example.excerpt.split())[:150]}", "dim")
        for note in found.notes:
            say(self.out, note, "yellow")
        return None

    def _build(self, saved: SavedRecipe) -> None:
        dataset = operations.build(saved, command_user(), is_here=not self.flags["no_wait"])
        if self.flags["no_wait"]:
            return say(self.out, f"Queued dataset {dataset.pk}. `crawlmgr up` or the fleet's workers build it.")
        return building.finish(display.console(self.stderr), dataset)

    def _cancel(self, saved: SavedRecipe) -> None:
        if not (dataset := saved.datasets.filter(status=Dataset.Status.BUILDING).first()):
            raise Refused(f"{saved} is not being built")
        with building.watching(self.out):
            operations.cancel(dataset, command_user())
        say(self.out, f"Cancelled the build of {saved}. Any earlier dataset is as it was.")

    def _download(self, saved: SavedRecipe) -> None:
        if not (dataset := saved.datasets.filter(records__gt=0).first()):
            raise Refused(f"{saved} has no dataset yet; `crawlmgr recipes build {saved}` builds it")
        building.download(self.out, dataset, self.flags["output"] or Path(f"{saved}.zip"))

    def _delete(self, saved: SavedRecipe) -> None:
        with building.watching(self.out):
            operations.delete_recipe(saved, command_user())
        say(self.out, f"Deleted {saved}." + (f" The files in {saved.options['to']} stay." if saved.place else ""))

    def _changed(self, saved: SavedRecipe) -> options.Options:
        unset = {name.strip("- ").replace("-", "_") for names in self.flags["unset"] for name in names.split(",")}
        if unknown := unset - options.OPTIONS.keys():
            raise Refused(f"there is no option {min(unknown)!r}; choose from {', '.join(options.OPTIONS)}")
        return {name: value for name, value in saved.options.items() if name not in unset} | recipe_flags.given(
            self.flags
        )

    def _saved(self, saved: SavedRecipe) -> None:
        due = saved.next_build_at and f" Its next build is at {timezone.localtime(saved.next_build_at):%Y-%m-%d %H:%M}."
        say(self.out, f"Saved {saved}. `crawlmgr recipes build {saved}` builds it now.{due or ''}")


def _described(saved: SavedRecipe) -> dict[str, Any]:
    latest = saved.datasets.values("id", "status", "records", "finished_at").first()
    return {"name": saved.name, "options": saved.options, "next_build_at": saved.next_build_at, "latest": latest}
