"""How far the index has come."""

from collections.abc import Collection
from dataclasses import dataclass

from django.conf import settings

from analytics import following
from analytics.search.index import layouts
from analytics.search.index.layouts import CHUNKS, VECTORS
from crawlmgr.web.formatting import counted
from stages.models import Routine


@dataclass
class Status:
    sites: int  # that have published
    behind: int  # of those, whose latest records are not all indexed
    chunks: int
    model: str
    unembedded: int  # sites
    error: str  # why the last job failed

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.behind:
            advice = "" if settings.SEARCH else " Indexing is switched off by CRAWLMGR_SEARCH."
            notes.append(f"The index is behind for {self.behind:,} of {counted(self.sites, 'site')}.{advice}")
        elif self.unembedded:
            notes.append(f"Embeddings are behind for {self.unembedded:,} of {counted(self.sites, 'site')}.")
        return [*notes, f"Its last job failed: {self.error}"] if notes and self.error else notes


def of(site_ids: Collection[int] | None = None, *, with_chunks: bool = True) -> Status:
    published = {pk: now.state for pk, now in following.published().items() if site_ids is None or pk in site_ids}
    indexed, table = layouts.states(CHUNKS), layouts.current(CHUNKS)
    embedded = layouts.states(VECTORS) if settings.EMBEDDING_MODEL else published
    behind, unembedded = (sum(done.get(pk) != state for pk, state in published.items()) for done in (indexed, embedded))
    languages = table.sites.values_list("site_id", "languages") if table and with_chunks else ()
    failed = Routine.objects.filter(name__in=["search", "embeddings"]).exclude(error="")
    return Status(
        sites=len(published),
        behind=behind,
        chunks=sum(sum(counts.values()) for pk, counts in languages if pk in published),
        model=settings.EMBEDDING_MODEL,
        unembedded=unembedded,
        error=((behind or unembedded) and failed.values_list("error", flat=True).first()) or "",
    )


def needs_indexing() -> bool:
    return {pk: now.state for pk, now in following.published().items()} != layouts.states(CHUNKS)


def needs_embedding() -> bool:
    """A site that is still being indexed must wait."""
    chunks, embedded = layouts.states(CHUNKS), layouts.states(VECTORS)
    return bool(embedded.keys() - chunks.keys()) or any(
        state and embedded.get(pk) != state for pk, state in chunks.items()
    )
