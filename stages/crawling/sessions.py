"""The cookies that one slice hands on to the next. Those of a site with a login are encrypted, as the login is."""

import contextlib
import json
from typing import Any

from django.conf import settings

from crawlmgr.engine.net.access import Access
from crawlmgr.engine.outcomes import PageError
from sites import secrets
from sites.models import Site
from stages.execution.slices import RunFailed
from stages.models import Checkpoint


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
