"""What one slice hands on to the next, so that a site need not be asked again: cookies, robots.txt and the like.

The cookies of a site with a login are encrypted, as the login is.
"""

import contextlib
import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.outcomes import PageError
from sites import secrets
from sites.models import Site
from stages.execution.slices import RunFailed, Slice
from stages.models import Checkpoint, SiteFile

MAX_AGE = timedelta(hours=24)


def resume(site: Site, checkpoint: Checkpoint) -> Access:
    try:
        access = site.access(settings.USER_AGENT)
    except PageError as error:
        raise RunFailed(error.reason, error.detail) from None
    stored = checkpoint.cookies
    with contextlib.suppress(secrets.Unreadable):  # the site will open a new session
        access.restore_cookies(json.loads(secrets.reveal(stored)) if isinstance(stored, str) else stored)
    return access


def saved(access: Access) -> list[dict[str, Any]] | str:
    cookies = access.saved_cookies()
    return secrets.seal(json.dumps(cookies)) if cookies and access.login else cookies


def remembered(slice: Slice, url: str, download: Callable[[], bytes]) -> bytes:
    """Each run reads a site's files anew, and once a day."""
    fresh_since = max(slice.run.created_at, database.now() - MAX_AGE)
    fresh = f"SELECT body FROM {SiteFile._meta.db_table} WHERE url = %s AND fetched_at >= %s"
    if stored := database.query(fresh, url, fresh_since):
        return bytes(stored[0][0])
    body = download()
    with slice.transaction():
        SiteFile.objects.bulk_create(
            [SiteFile(url=url, body=body, fetched_at=database.now())],
            update_conflicts=True,
            unique_fields=["url"],
            update_fields=["body", "fetched_at"],
        )
    return body
