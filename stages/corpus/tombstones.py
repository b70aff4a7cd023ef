"""Which URLs have been taken down. Every crawl and every reader asks here."""

from collections.abc import Iterable

from crawlmgr.engine import urls
from stages.models import Tombstone

PURGE = "takedown"  # the chore that removes what they cover


class Tombstones:
    def __init__(self, only: Iterable[Tombstone] | None = None) -> None:
        stones = [(one.target, one.is_domain) for one in (Tombstone.objects.all() if only is None else only)]
        self.domains = {target for target, is_domain in stones if is_domain}
        self.keys = {urls.key(target) for target, is_domain in stones if not is_domain}

    def __bool__(self) -> bool:
        return bool(self.domains or self.keys)

    def cover(self, url: str) -> bool:
        if self.keys and urls.key(url) in self.keys:
            return True
        labels = urls.host(url).split(".") if self.domains else []
        return any(".".join(labels[start:]) in self.domains for start in range(len(labels)))
