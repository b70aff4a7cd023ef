import json
from dataclasses import asdict, fields, replace
from typing import Any

from django.core.management.base import CommandParser

from analytics.management.answering import AnswerCommand
from analytics.queries import lookup, reports, running, saved, scope
from analytics.queries.query import Among, Backend, Query
from analytics.queries.results import collect
from crawlmgr.accounts.audit import command_user
from crawlmgr.errors import Refused
from stages.management import display
from stages.management.display import say


class Command(AnswerCommand):
    help = "Count, search and group the published records, show a report on a site, or look up a URL."

    def add_arguments(self, parser: CommandParser) -> None:
        many: dict[str, Any] = {"action": "append", "default": []}
        listed: dict[str, Any] = {"action": "extend", "default": [], "type": lambda text: text.split(",")}
        add = parser.add_argument_group("which records").add_argument
        add("sites", nargs="*", metavar="SITE", help="by default, those that ask for analytics, or all if none does")
        add("--tag", dest="tags", metavar="TAG", help="only sites with one of these tags", **listed)
        add("--run", dest="runs", type=int, metavar="RUN", help="this run's records, not the latest", **many)
        add("--among", default="", choices=list(map(str, Among)), help="which sites count, if none is named")
        add("--all-runs", action="store_true", help="a row for each record in each run that is kept")

        add = parser.add_argument_group("a basic query").add_argument
        add("--where", metavar="CONDITION", help="such as 'words >= 100', language=en or 'fields.name ~ oak'", **many)
        add("--search", default="", metavar="WORDS", help='in the title or text; also "a phrase" and -word')
        add("--group-by", metavar="FIELD", help="such as language, fetched_at:month or words:100", **listed)
        add("--measure", dest="measures", metavar="MEASURE", help="count, or sum, avg, min or max:FIELD", **listed)
        add("--count", dest="measures", action="append_const", const="count", help="the same as --measure count")
        add("--show", metavar="FIELD", help="the columns of a list of records", **listed)
        add("--order", default="", metavar="COLUMN", help="such as title or 'words desc'")
        add("--backend", default="", choices=list(map(str, Backend)), help="by default, MongoDB if it has the records")

        add = parser.add_argument_group("or instead").add_argument
        add("--sql", default="", metavar="SELECT", help="one SELECT from the table `records`, on DuckDB")
        add("--pipeline", default="", metavar="JSON", help="an aggregation pipeline, on MongoDB")
        add(
            "--report", choices=list(reports.REPORTS), metavar="NAME", help=f"on one site: {', '.join(reports.REPORTS)}"
        )
        add("--url", help="show the latest content of this URL")
        add("--saved", metavar="NAME", help="run a saved query; other options replace its own")
        parser.add_argument("--save", metavar="NAME", help="keep the query under this name")
        self.add_answer_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        query = Query(**{field.name: options[field.name] for field in fields(Query)})
        instead = [name for name in ("url", "report") if options[name] is not None]
        others = [*query.given(), *(name for name in ("saved", "save") if options[name] is not None)]
        if instead[1:] or (instead and set(others) - ({"sites", "limit"} if options["report"] else set())):
            raise Refused(f"--{instead[0]} cannot go with the options of a query")
        if options["url"] is not None:
            return self._look_up(options)
        if options["report"]:
            site, *more = scope.chosen_sites(query.sites, [])
            if more:
                raise Refused("a report is about one site; name it")
            return self.give(reports.run(site, options["report"], query.limit), options)
        if options["saved"] is not None:
            query = replace(saved.get(options["saved"]), **query.given())
        result = running.run(query)
        if options["save"] is not None:
            saved.save(options["save"], query, command_user())
        return self.give(result, options)

    def _look_up(self, options: dict[str, Any]) -> None:
        found = lookup.latest(options["url"])
        rows = [asdict(each.record) | {"run": each.run, "duplicate_of": each.duplicate_of} for each in found]
        if options["json"]:
            return self.stdout.write(json.dumps(rows))
        if options["csv"] or options["output"]:
            return self.give(collect(list(rows[0]), (row.values() for row in rows), len(rows)), options)
        out, aside = display.console(self.stdout), display.console(self.stderr)
        for each in found:
            record, duplicate = each.record, each.duplicate_of and f", a duplicate of {each.duplicate_of}"
            say(aside, f"{record.source}, run {each.run}, fetched {record.fetched_at}{duplicate}", "dim")
            if record.fields:
                say(out, json.dumps(record.fields, ensure_ascii=False))
            say(out, record.text)
        return None
