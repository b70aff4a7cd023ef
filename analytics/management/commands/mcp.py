import sys
from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.accounts.models import Role, User
from crawlmgr.console import commands


class Command(commands.Command):
    help = "Serve the Model Context Protocol on standard input and output, so that an agent can search and crawl."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--read-only", action="store_true", help="offer only the corpus, and nothing that fetches")

    def handle(self, *args: Any, **options: Any) -> None:
        from analytics.agents.mcp import stdio

        user = User(username=command_user(), role=Role.VIEWER if options["read_only"] else Role.OPERATOR)
        stdio.serve(sys.stdin.buffer, sys.stdout.buffer, user)
