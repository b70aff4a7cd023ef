import json
import sys
from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.errors import Refused
from crawlmgr.web.formatting import counted
from sites import operations as site_operations
from stages.advising import applying, keeping
from stages.management import display
from stages.management.running import RunCommand
from stages.models import Advice
from stages.reporting.filters import AdviceFilter


class Command(RunCommand):
    help = "List the open advice, or apply or dismiss it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("sites", nargs="*", metavar="SITE", help="a slug or start URL; by default, all")
        parser.add_argument("--tag", help="only of the sites with this tag")
        parser.add_argument("--kind", choices=Advice.Kind.values, help="only of this kind")
        parser.add_argument("--all", action="store_true", help="to apply or dismiss without naming sites, tag or kind")
        verb = parser.add_mutually_exclusive_group()
        verb.add_argument("--apply", action="store_true", help="make each change, and run its site again")
        verb.add_argument("--dismiss", action="store_true", help="give these sites no more advice of that kind")
        verb.add_argument("--json", action="store_true", help="print the list as JSON")
        self.add_run_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.check_output(options["output"], options["no_wait"])
        if options["output"] and not options["apply"]:
            raise Refused("--output is for the records of the runs that --apply starts")
        conditions = {name: options[name] for name in ("tag", "kind") if options[name]}
        found = AdviceFilter(conditions, keeping.all_open()).qs.order_by("site__slug")
        if options["sites"]:
            found = found.filter(site__in=list(map(site_operations.get, options["sites"])))
        if not (options["apply"] or options["dismiss"]):
            return self._list(list(found), as_json=options["json"])
        if not (options["sites"] or conditions or options["all"]):
            raise Refused("name the sites, or give --tag, --kind or --all")
        if not found:
            raise Refused("there is no such open advice, so nothing was changed")
        if options["dismiss"]:
            return self.stdout.write(
                f"Dismissed the advice for {counted(applying.dismiss(found, command_user()), 'site')}"
            )
        return self._apply(list(found), options)

    def _list(self, found: list[Advice], *, as_json: bool) -> None:
        if as_json:
            return self.stdout.write(json.dumps(list(map(display.advice_json, found)), indent=2))
        out = display.console(self.stdout)
        for advice in found:
            display.say(out, f"{advice.site.slug} ({advice.kind}): {advice.text}.")
            display.say(out, f"  {keeping.as_flags(advice)}", "dim")
        return None if found else self.stdout.write("There is no open advice.")

    def _apply(self, found: list[Advice], options: dict[str, Any]) -> None:
        out, applied = display.console(self.stderr), applying.apply(found, command_user())
        for slug, why in applied.refused.items():
            display.say(out, f"Not applied to {slug}: {why}", "red")
        if applied.runs:
            display.say(out, f"Changed {counted(len(applied.runs), 'site')}.")
            self.see_through(applied.runs, options["output"], options["no_wait"])
        if applied.refused:
            sys.exit(1)
