"""The `crawlmgr` command. Most subcommands are Django management commands."""

import os
import sys

from crawlmgr.console.terminal import fail
from crawlmgr.engine.plugins import PluginError, any_added
from crawlmgr.engine.runtime.tuning import tune

USAGE = """usage: crawlmgr COMMAND [options]

Crawling
  demo           crawl a small bundled site, with no network
  crawl          crawl sites by URL, slug or tag, and write their records
  import_warc    make sites of the pages in WARC and WACZ files, with no request
  rerun          repeat a stage of a site's latest run
  status         show runs and their counts
  advice         list, apply or dismiss the changes that runs have suggested
  why            say what happened to a URL
  cancel         stop a site's run
  approve        publish a snapshot that was held back as degraded
  pause, resume  hold a site's schedule and run, and let them go on

Records
  search         find the passages that answer a question
  export         write the published records to a file, or as a dataset
  recipes        save the options of a training set, and build it
  datasets       show the datasets, and what each one dropped
  feed           write what has changed since the last time, as records or chunks
  extract        turn HTML, PDF, WARC and other files into records
  query          count, search and group records, or look up a URL
  links          ask the link graph: links to a page, broken links, PageRank
  takedown       remove a URL or domain from every store, for good

Managing
  up             start the web interface, scheduler and workers on this machine
  mcp            serve an agent over standard input and output
  import_sites   add or change sites from a list
  export_sites   write the site list to a file
  create_token   make an API token
  notify         choose who hears of finished, failed and degraded runs
  jobs           show exports, purges, backups and retention at work
  doctor         check the database, broker, storage and workers
  backup         copy everything to a folder or S3
  restore        fill an empty system from a backup

`crawlmgr COMMAND --help` explains each. `crawlmgr help` also lists Django's own commands."""

_DJANGOS_ON_USERS = ("createsuperuser", "changepassword")  # which do not get the database ready, as ours do


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if command in ("-h", "--help"):
        return print(USAGE)
    if command == "--version":
        from crawlmgr.engine.version import __version__

        return print(__version__)

    from django.core.exceptions import ImproperlyConfigured

    tune()
    try:
        check_plugins()
        if command == "extract":  # it needs no database, and setting Django up costs as much as 100 pages
            from crawlmgr.extract import main as extract

            return extract(sys.argv[2:])
        return _manage(command)
    except (ImproperlyConfigured, PluginError) as error:
        fail(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os._exit(141)


def check_plugins() -> None:
    """Load every plug-in, so that a broken one stops a command at once instead of failing a run page by page."""
    import crawlmgr.config.environment  # noqa: F401 (it reads .env)

    if any_added():
        from crawlmgr.engine import content, platforms, schemes

        for table in (platforms.PLATFORMS, content.CONTENT_TYPES, schemes.PROTOCOLS):
            for name in table.added:
                table.load(name)


def _manage(command: str) -> None:
    import difflib

    import django
    from django.core.management import execute_from_command_line, get_commands

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawlmgr.settings")
    django.setup()
    if command not in (*get_commands(), "help"):
        close = difflib.get_close_matches(command, [*get_commands(), "extract"], n=1)
        fail(
            f"there is no command {command!r}"
            + (f"; did you mean {close[0]}?" if close else " (see `crawlmgr --help`)")
        )
    if command in _DJANGOS_ON_USERS:
        _prepare_database()
    execute_from_command_line(["crawlmgr", *sys.argv[1:]])


def _prepare_database() -> None:
    from crawlmgr.console.commands import prepare_database
    from crawlmgr.errors import Refused

    try:
        prepare_database()
    except Refused as error:
        fail(str(error))
