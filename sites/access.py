"""From a site's access options to the engine's `Access`. Only here are its secrets decrypted."""

import base64
import binascii
import io
from pathlib import Path
from typing import Any, Protocol

from django.core.exceptions import ValidationError

from crawlmgr.engine import urls
from crawlmgr.engine.net import logins
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.proxies import parse_proxy
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply
from sites import secrets

LOGIN = ("headers", "cookies", "basic_auth", "bearer_token", "platform_token")


class AccessOptions(Protocol):
    """Of a site."""

    start_urls: list[str]
    further_hosts: list[str]
    allow_private: bool
    ca_certificate: str
    connections: int
    basic_auth: str
    bearer_token: str
    linkedin_export: str


class ExportField(secrets.SecretField):
    """Takes a LinkedIn export as a path, an open file or Base64, and keeps only its profile and posts."""

    def plain_text(self, value: Any) -> str:
        from crawlmgr.engine.platforms.linkedin import export

        if not value:
            return ""
        if isinstance(value, Path):
            with value.open("rb") as file:
                return export.reduce(file).decode()
        try:
            return export.reduce(io.BytesIO(base64.b64decode(value)) if isinstance(value, str) else value).decode()
        except binascii.Error:
            raise ValueError("this is not a ZIP file in Base64") from None


def of(site: AccessOptions, user_agent: str) -> Access:
    access = Access(user_agent, site.allow_private, site.ca_certificate, site.connections)
    access.proxy = parse_proxy(_revealed(site, "proxy"))
    if any(getattr(site, name) for name in LOGIN):
        access.login = logins.Login(
            site.start_urls,
            site.further_hosts,
            logins.parse_headers(_revealed(site, "headers")),
            logins.parse_cookies(_revealed(site, "cookies")),
            logins.parse_basic_auth(_revealed(site, "basic_auth")),
            logins.parse_token(_revealed(site, "bearer_token")),
            logins.parse_token(_revealed(site, "platform_token")),
        )
    if site.linkedin_export and (url := _profile_url(site)):
        from crawlmgr.engine.platforms.linkedin.export import MEDIA_TYPE

        body = _revealed(site, "linkedin_export").encode()
        access.stored[urls.key(url)] = Reply(url, 200, [("Content-Type", MEDIA_TYPE)], body)
    return access


def check(site: AccessOptions) -> None:
    if site.basic_auth and site.bearer_token:
        raise ValidationError({"bearer_token": "a site has a bearer token or a user and password, not both"})
    if site.linkedin_export and not _profile_url(site):
        example = "https://www.linkedin.com/in/NAME"
        raise ValidationError({"linkedin_export": f"a start URL must be the member's profile, such as {example}"})


def sent_elsewhere(before: AccessOptions, site: AccessOptions) -> dict[str, str]:
    """By option, why. Whoever could point a stored secret at a host of their own could read it there."""
    kept = [name for name in LOGIN if getattr(site, name) and getattr(site, name) == getattr(before, name)]
    if not kept:
        return {}
    own = logins.Login(before.start_urls, before.further_hosts)
    added = {
        "start_urls": [urls.origin(url) for url in site.start_urls if not own.covers(url)],
        "further_hosts": [host for host in site.further_hosts if host not in before.further_hosts],
    }
    why = f"the site's login would go to %s; give {', '.join(kept)} again, or ask an admin"
    return {name: why % places[0] for name, places in added.items() if places}


def _profile_url(site: AccessOptions) -> str | None:
    return next((url for url in site.start_urls if urls.is_among(url, ["*.linkedin.com"])), None)


def _revealed(site: AccessOptions, name: str) -> str:
    try:
        return secrets.reveal(getattr(site, name))
    except secrets.Unreadable as error:
        raise PageError(Reason.SECRET_UNREADABLE, f"{name}: {error}") from None
