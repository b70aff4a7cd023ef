import sys
from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.console import commands
from crawlmgr.engine.outcomes import Outcome, Reason
from stages.management import display
from stages.management.display import say
from stages.models import Entry
from stages.reporting import explain


class Command(commands.Command):
    help = "Say what happened to a URL in each stage of the latest run that met it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url", metavar="URL")

    def handle(self, *args: Any, **options: Any) -> None:
        out, stories = display.console(self.stdout), explain.why(options["url"])
        if not stories:
            say(out, "No site's latest run has met this URL, and no crawled site starts on its host.")
            sys.exit(1)
        for story in stories:
            run, entry = story.run, story.entry
            say(out, f"{run.site.slug}, {run} ({run.status}, {run.created_at:%Y-%m-%d %H:%M} UTC)", "bold")
            if entry and entry.found_on and entry.kind != Entry.Kind.START:
                say(out, f"  found on  {entry.found_on} (depth {entry.depth})")
            for fate in story.fates:
                reason = Reason(fate.reason)
                advice = f". {reason.advice}" if reason.advice else ""
                style = "red" if reason.outcome is Outcome.FAILED else ""
                say(out, f"  {fate.stage:<9} {reason.outcome.label}: {fate}{advice}", style)
            for line in filter(None, (story.note, story.standing)):
                say(out, f"  {line}")
            for note in story.datasets:
                say(out, f"  dataset   {note.name}: {'kept' if note.kept else 'dropped'}: {note.detail}")
