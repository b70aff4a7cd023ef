"""What followers follow: each site's published snapshot, in a state that changes when its records may have."""

from typing import NamedTuple

from crawlmgr.engine import urls
from stages.models import SiteState


class Published(NamedTuple):
    slug: str
    tags: list[str]
    snapshot_id: int
    state: str


def published() -> dict[int, Published]:
    """By the site's id."""
    columns = ("site_id", "site__slug", "site__tags", "published_id", "published__records", "takedowns")
    rows = (
        SiteState.objects.filter(published__isnull=False, site__expires_at=None)
        .order_by("site_id")
        .values_list(*columns)
    )
    return {pk: Published(slug, list(tags), rest[0], urls.digest(*rest)) for pk, slug, tags, *rest in rows}
