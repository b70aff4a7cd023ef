import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

from django.core.management import call_command
from django.core.management.base import CommandError, CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.db import database
from crawlmgr.errors import Refused
from sites.models import Site
from stages import operations
from stages.corpus import exports
from stages.management import display
from stages.management.display import say
from stages.management.output import add_output_argument
from stages.management.running import RunCommand

SLUG = "crawlmgr-demo"
EXAMPLE = "/tides.html"
QUESTION = "how much margin should I leave under the keel"


class Command(RunCommand):
    help = "Serve a small bundled site on loopback, crawl it, and show the counts, a record and a search."

    def add_arguments(self, parser: CommandParser) -> None:
        add_output_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.check_output(options["output"], no_wait=False)
        out = display.console(self.stdout)
        with _serving() as url:
            say(out, f"Crawling the bundled site at {url}\n")
            site = _demo_site(url)
            self.see_through(operations.run_now([site], command_user()), options["output"])
        records = exports.records(exports.published([site]))
        if record := next((record for record in records if record.url.endswith(EXAMPLE)), None):
            say(out, "\nOne of the records:", "bold")
            say(out, json.dumps(vars(record) | {"text": "(below)"}, indent=2, ensure_ascii=False))
            say(out, f"\n{record.text}\n")
        say(out, f'crawlmgr search "{QUESTION}"\n', "bold")
        try:
            call_command("search", QUESTION, site=[SLUG], limit=1, stdout=self.stdout, stderr=self.stderr)
        except CommandError as error:  # such as where search is switched off
            say(out, f"{error}\n")
        say(out, "Next:", "bold")
        say(out, f"  crawlmgr why {url}print/tides.html")
        say(out, f"  crawlmgr export {SLUG} --output demo.jsonl")
        say(out, "  crawlmgr crawl https://YOUR-SITE/ --max-pages 50 --output records.jsonl")


def _demo_site(url: str) -> Site:
    with database.writing():
        site = Site.objects.filter(slug=SLUG).first() or Site(slug=SLUG, name="Demo", allow_private=True, delay=0)
        site.start_urls = [url]
        site.save()
    with suppress(Refused):  # a run that was interrupted belongs to a server that is gone
        operations.cancel(operations.latest_run(site))
    return site


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *args: Any) -> None:
        pass


@contextmanager
def _serving() -> Iterator[str]:
    handler = partial(_Handler, directory=str(files("stages") / "demo_site"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
