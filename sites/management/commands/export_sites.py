from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.console import commands
from crawlmgr.engine import formats
from crawlmgr.errors import Refused
from crawlmgr.storage import atomic
from crawlmgr.web.formatting import counted
from sites import lists
from sites.models import Site


class Command(commands.Command):
    help = "Write the site list, with every option. The format follows the file's extension."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--output", "-o", metavar="FILE", type=Path, required=True, help=f"ends in {', '.join(lists.EXTENSIONS)}"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        path, sites = options["output"], list(Site.lasting())
        try:
            extension = formats.check_output(path, lists.EXTENSIONS)
        except ValueError as error:
            raise Refused(str(error)) from None
        try:
            with atomic.output(path) as file:
                lists.write_list(sites, extension, file)
        except OSError as error:
            raise Refused(f"cannot write {path}: {error.strerror}") from None
        self.stderr.write(f"Wrote {counted(len(sites), 'site')} to {path}", style_func=str)
