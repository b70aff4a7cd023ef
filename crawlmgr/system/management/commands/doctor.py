import json
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser
from django.db import DatabaseError, connection

from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.system import checks
from crawlmgr.system.checks import Finding, State


class Command(commands.Command):
    help = "Check every component, and say what to do about those that are down. The exit status is 1 if any is."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the findings as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        if connection.vendor == "sqlite":
            with suppress(DatabaseError):  # the check meets the same, and reports it
                commands.prepare_database()
        findings = checks.everything()
        down = [finding.component for finding in findings if finding.state is State.DOWN]
        if options["json"]:
            self.stdout.write(json.dumps({"down": down, "findings": [asdict(f) for f in findings]}, indent=2))
        else:
            self._show(findings)
        if down:
            raise commands.Problem(f"down: {', '.join(down)}")

    def _show(self, findings: list[Finding]) -> None:
        styles = {State.OK: self.style.SUCCESS, State.DOWN: self.style.ERROR}
        width = max(len(finding.component) for finding in findings)
        for finding in findings:
            state = styles.get(finding.state, self.style.WARNING)(f"{finding.state:<7}")
            self.stdout.write(f"{finding.component:<{width}}  {state}  {printable(finding.detail)}")
            if finding.advice:
                self.stdout.write(f"{'':<{width}}  {'':<7}  {finding.advice}")
