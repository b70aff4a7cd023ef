import json
from dataclasses import asdict
from datetime import date
from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from rich.console import Console
from rich.text import Text

from analytics.search import operations, searches, status
from analytics.search.searches import Hit, Search
from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.web.formatting import counted
from sites import operations as site_operations
from stages.execution import workers
from stages.management import display
from stages.management.display import say
from stages.management.following import following


class Command(commands.Command):
    help = 'Find the passages that best answer a question. "A phrase" must occur, and a -word must not.'

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("words", nargs="*", metavar="WORDS", help="in one pair of quotes, if one of them begins with a dash")
        add("--site", action="append", default=[], help="a slug or start URL; may be repeated")
        add("--tag", default="", help="only sites with this tag")
        add("--language", default="", metavar="CODE")
        add("--since", type=date.fromisoformat, metavar="DAY", help="such as 2026-01-31, by the page's own date")
        add("--until", type=date.fromisoformat, metavar="DAY")
        add("--purpose", choices=searches.PURPOSES, default="retrieval", help="leave out what is reserved against it")
        add("--limit", type=int, default=10, metavar="N")
        add("--per-page", type=int, default=1, metavar="N", help="the most hits of one page")
        add("--json", action="store_true", help="as the API answers")
        add("--no-wait", action="store_true", help="do not bring the index up to date first")
        add("--rebuild", action="store_true", help="build the index anew")

    def handle(self, *args: Any, **options: Any) -> None:
        from analytics.search.finding import find

        names = ("tag", "language", "since", "until", "purpose", "limit", "per_page")
        slugs = tuple(site_operations.get(reference).slug for reference in options["site"])
        search = Search(" ".join(options["words"]), slugs, **{name: options[name] for name in names})
        out, err = display.console(self.stdout), display.console(self.stderr)
        if options["rebuild"]:
            operations.rebuild(command_user())
        waits = not options["no_wait"] and (options["rebuild"] or not search.text or not workers.alive().exists())
        if waits and (waiting := operations.catch_up(partial(following, err))):
            say(err, waiting, "yellow")
        if not search.text:
            return _report(out, options["json"])
        found = find(search)
        if options["json"]:
            return self.stdout.write(json.dumps({"results": list(map(asdict, found.hits)), "notes": found.notes}))
        for hit in found.hits:
            _show(out, hit, search.text)
        for note in found.notes if found.hits else ["Nothing was found.", *found.notes]:
            say(err, note, "yellow")
        return None


def _report(out: Console, as_json: bool) -> None:
    now = status.of()
    if as_json:
        return out.print_json(data=asdict(now), indent=None, highlight=False)
    embedded = f", embedded by {now.model}" if now.model else ""
    for line in [
        f"The index has {counted(now.chunks, 'chunk')} of {counted(now.sites, 'site')}{embedded}.",
        *now.notes,
    ]:
        say(out, line)
    return None


def _show(out: Console, hit: Hit, typed: str) -> None:
    from analytics.search.excerpts import excerpt

    say(out, " > ".join(filter(None, [hit.title, hit.section])) or hit.url, "bold")
    say(out, hit.link, "cyan")
    pieces = ((printable(piece), "bold yellow" if at % 2 else "") for at, piece in enumerate(excerpt(hit, typed)))
    for line in Text.assemble(*pieces).wrap(out, min(out.width, 110) - 2):
        line.rstrip()
        out.print(" ", line)
    out.line()
