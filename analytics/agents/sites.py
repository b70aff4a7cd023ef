"""Sites as agents define them."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings

from crawlmgr.accounts.models import User
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy.opt_outs import Purpose
from sites import editing
from sites.models import Site


def unsaved(user: User, start_urls: list[str], options: Mapping[str, Any]) -> Site:
    """An agent reads whatever a page tells it to, so only a setting lets it reach private addresses."""
    site = editing.edited(None, {"start_urls": start_urls, "purpose": Purpose.RETRIEVAL.value, **options}, user)
    site.allow_private = settings.AGENTS_ALLOW_PRIVATE
    return site


def advice_on(reason: Reason) -> str:
    """The usual advice names flags that an agent does not have."""
    return " CRAWLMGR_AGENTS_ALLOW_PRIVATE=1 on the server allows it." if reason is Reason.ADDRESS_REFUSED else ""
