"""Whether other people's scripts would run outside Chromium's sandbox."""

import os
from collections.abc import Iterator

from crawlmgr.system.checks.findings import DATABASE_ADVICE, Check, Finding, State
from crawlmgr.web.formatting import counted
from sites.models import Rendering, Site


def _rendering() -> Iterator[Finding]:
    if os.geteuid() == 0 and (sites := Site.objects.exclude(render=Rendering.OFF).count()):
        detail = f"as root, Chromium has no sandbox for the scripts of {counted(sites, 'site')}"
        yield Finding("rendering", State.WARNING, detail, "Run `up` and the fetchers as another user.")


CHECKS = [Check("rendering", _rendering, DATABASE_ADVICE, needs=frozenset({"database"}))]
