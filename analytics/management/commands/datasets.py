import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from analytics.datasets import evaluation, funnel, operations
from analytics.datasets.build import job
from analytics.management import building
from analytics.models import Dataset
from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.errors import Refused
from crawlmgr.web.formatting import counted
from stages.management import display
from stages.management.display import say
from stages.reporting import jobs

DATASETS_SHOWN = 30
RECORDS_AT_ONCE = 5000

_FIELDS = ("id", "status", "detail", "destination", "records", "size", "created_by", "created_at", "finished_at")


class Command(commands.Command):
    help = "Show the datasets that were built, and what each one dropped."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("dataset", nargs="?", type=int, metavar="DATASET", help="its number; by default, a list")
        parser.add_argument("--json", action="store_true", help="print JSON, and records as JSON Lines")
        parser.add_argument("--site", default="", metavar="SLUG", help="with --records, only this site's")
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--records", metavar="RULE", help="list those that a rule dropped, or `kept`, or `read`")
        action.add_argument("--download", type=Path, metavar="FILE", help="write its files to a ZIP file")
        action.add_argument("--cancel", action="store_true", help="stop its build")
        action.add_argument(
            "--delete", action="store_true", help="forget it, and delete its files in crawlmgr's storage"
        )
        action.add_argument("--evaluation-sets", action="store_true", help="list those that are stored")
        action.add_argument("--delete-evaluation-set", metavar="NAME")

    def handle(self, *args: Any, **flags: Any) -> None:
        self.out, self.as_json, number = display.console(self.stdout), flags["json"], flags["dataset"]
        if name := flags["delete_evaluation_set"]:
            evaluation.delete(*evaluation.named([name]))
            return say(self.out, f"Deleted {name}.")
        if flags["evaluation_sets"]:
            return self._list_sets()
        if number is None:
            if any(flags[name] for name in ("records", "download", "cancel", "delete")):
                raise Refused("name the dataset by its number")
            return self._list()
        if not (dataset := Dataset.objects.filter(pk=number, is_listed=True).first() if 0 < number < 2**63 else None):
            raise Refused(f"there is no dataset {number}; `crawlmgr datasets` lists them")
        if flags["records"]:
            return self._records(dataset, funnel.Wanted(flags["records"], site=flags["site"]))
        if flags["download"]:
            return building.download(self.out, dataset, flags["download"])
        if flags["cancel"] or flags["delete"]:
            with building.watching(self.out):
                (operations.cancel if flags["cancel"] else operations.delete)(dataset, command_user())
            stay = f" The files in {dataset} stay." if not dataset.is_stored_here else ""
            return say(self.out, f"{'Cancelled' if flags['cancel'] else 'Deleted'} dataset {number}.{stay}")
        return self._show(dataset)

    def _list(self) -> None:
        datasets = list(Dataset.listed()[:DATASETS_SHOWN])
        if self.as_json:
            return self._print([{name: getattr(one, name) for name in _FIELDS} for one in datasets])
        table = display.table("dataset", "where", "status", "records", "started", numeric=["records"])
        for one in datasets:
            started = f"{timezone.localtime(one.created_at):%Y-%m-%d %H:%M}"
            table.add_row(str(one.pk), printable(one.destination), one.status, f"{one.records:,}", started)
        return self.out.print(table if datasets else "There are no datasets.")

    def _list_sets(self) -> None:
        sets = list(evaluation.known().values("name", "texts", "words"))
        if self.as_json:
            return self._print(sets)
        lines = [f"{one['name']}: {counted(one['texts'], 'text')}, {counted(one['words'], 'word')}" for one in sets]
        return say(self.out, "; ".join(lines) or "There are no evaluation sets.")

    def _show(self, dataset: Dataset) -> None:
        stages = funnel.of(dataset) if dataset.pieces else []
        if self.as_json:
            return self._print({name: getattr(dataset, name) for name in _FIELDS} | {"funnel": list(map(vars, stages))})
        is_building = dataset.status == Dataset.Status.BUILDING
        detail = jobs.in_words(job.job_of(dataset)) if is_building else dataset.detail
        say(self.out, f"{dataset}: {dataset.status}{f'. {detail}' if detail else ''}", "bold")
        if dataset.pieces:
            say(self.out, f"{json.loads(dataset.manifest)['read']:>11,} read")
        for stage in stages:
            for rule, count in stage.rules.items():
                say(self.out, f"{-count:>11,} {rule}", "dim")
            say(self.out, f"{stage.left:>11,} after {stage.name.lower()}")
        return None

    def _records(self, dataset: Dataset, wanted: funnel.Wanted) -> None:
        cursor = None
        while cursor != "":
            window = funnel.records(dataset, wanted, cursor or "", RECORDS_AT_ONCE)
            for row in window.items:
                self.stdout.write(
                    json.dumps(row) if self.as_json else printable(f"{row['url']}  {row['why'] or row['split']}")
                )
            cursor = window.next

    def _print(self, value: object) -> None:
        self.stdout.write(json.dumps(value, cls=DjangoJSONEncoder, indent=2))
