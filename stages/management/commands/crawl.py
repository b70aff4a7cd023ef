from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.db import database
from crawlmgr.errors import Refused
from sites import flags, validators
from sites import operations as site_operations
from sites.models import Site
from stages import operations
from stages.management.running import RunCommand
from stages.reporting import filters


class Command(RunCommand):
    help = "Add or reuse a site for each URL, and run it or resume its unfinished run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "sites", nargs="*", metavar="SITE", help="a start URL, or a site's slug; with none, --tag chooses the sites"
        )
        self.add_run_arguments(parser)
        parser.add_argument("--full", action="store_true", help="download every page, changed or not")
        flags.add_flags(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.check_output(options["output"], options["no_wait"])
        values = flags.flag_values(options)
        references = options["sites"] or _tagged(values.pop("tags", []))
        with database.writing():  # one bad argument adds no site at all
            sites = [site_operations.define(reference, values, command_user()) for reference in references]
        runs = operations.run_now(sites, command_user(), full=options["full"])
        self.see_through(runs, options["output"], options["no_wait"])


def _tagged(tags: list[str]) -> list[str]:
    """The slugs of the sites that have any of them."""
    if not (tags := validators.tags(tags)):
        raise Refused("name a site or a start URL, or choose sites with --tag")
    slugs = {tag: list(filters.tagged(Site.objects.all(), tag).values_list("slug", flat=True)) for tag in tags}
    if unused := [tag for tag in tags if not slugs[tag]]:
        raise Refused(f"no site has the tag {unused[0]!r}")
    return sorted(set().union(*slugs.values()))
