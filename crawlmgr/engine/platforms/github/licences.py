"""A repository's licence, which the API gives apart from its files, kept with each file's stored reply."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from crawlmgr.engine.replies import Reply, Request

_SPDX_ID = r"[A-Za-z0-9.+-]{1,100}"
_LINK = re.compile(rf'<https://spdx\.org/licenses/({_SPDX_ID})>; rel="license"')
_IN_ETAG = ";license="
_CONDITIONS = ("If-None-Match", "If-Modified-Since")


def spdx_id(described: Mapping[str, Any]) -> str:
    """From what the API says of a repository or its licence file. Empty if GitHub does not recognise the licence."""
    name = (described.get("license") or {}).get("spdx_id") or ""
    return name if name != "NOASSERTION" and re.fullmatch(_SPDX_ID, name) else ""


def of(reply: Reply) -> str:
    match = _LINK.search(",".join(reply.header_values("link")))
    return match[1] if match else ""


def linked(reply: Reply, licence: str) -> Reply:
    """A Link header is part of a page's digest, so a new licence makes new records of an unchanged file."""
    link = [("Link", f'<https://spdx.org/licenses/{licence}>; rel="license"')] if licence else []
    return replace(reply, headers=[*reply.headers, *link])


def tagged(reply: Reply, licence: str) -> Reply:
    """The ETag comes back with the next conditional request, and tells under which licence the reply was stored."""
    headers = [(name, value + _IN_ETAG + licence if name.lower() == "etag" else value) for name, value in reply.headers]
    return replace(reply, headers=headers)


def untagged(request: Request) -> tuple[Request, str | None]:
    """The request with GitHub's own ETag, and the stored reply's licence, which is None if that is not known."""
    etag, found, licence = request.headers.get("If-None-Match", "").rpartition(_IN_ETAG)
    if not found:
        return request, None
    return replace(request, headers={**request.headers, "If-None-Match": etag}), licence


def unconditional(request: Request) -> Request:
    return replace(request, headers={name: value for name, value in request.headers.items() if name not in _CONDITIONS})
