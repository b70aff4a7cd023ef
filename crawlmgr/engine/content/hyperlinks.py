"""The links inside documents."""

import re
from collections.abc import Iterable
from itertools import islice

from crawlmgr.engine import urls
from crawlmgr.engine.dom import directives
from crawlmgr.engine.limits import MAX_LINKS
from crawlmgr.engine.replies import Reply

_URL = re.compile(r"""https?://[^\s<>"'“”‘’\x02\ufffe]*[\w/=]""")


def resolved(targets: Iterable[str | None], reply: Reply) -> list[str]:
    if directives.of(reply.header_values("x-robots-tag"), []).nofollow:
        return []
    found = (urls.resolve(target, reply.url) for target in dict.fromkeys(targets) if target and target[0] != "#")
    return list(islice(dict.fromkeys(filter(None, found)), MAX_LINKS))


def written_out(text: str) -> list[str]:
    """The URLs that stand in plain text."""
    return _URL.findall(text)
