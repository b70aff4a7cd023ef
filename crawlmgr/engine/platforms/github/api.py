"""Requests to GitHub's REST API: its token, media types, redirects, paging and both rate limits."""

import functools
import json
import os
import re
from dataclasses import replace
from typing import Any

from crawlmgr.engine import content, urls
from crawlmgr.engine.limits import MAX_REDIRECTS
from crawlmgr.engine.net.session import Session
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.platforms.github import files
from crawlmgr.engine.platforms.github.places import PER_PAGE, Kind, Place
from crawlmgr.engine.replies import REDIRECTS, Reply, Request

VERSION = "2022-11-28"
LEAST_WAIT = 60  # for a limit that names no time
MAX_COMMENT_PAGES = 10

_NEXT = re.compile(r'<([^<>]+)>\s*;\s*rel="next"')


def base_url(url: str) -> str:
    """GitHub Enterprise Server has its API on its own host."""
    if _is_github_com(url):
        return _configured(os.environ.get("CRAWLMGR_GITHUB_API_URL", "").strip() or "https://api.github.com")
    return f"{urls.origin(url)}/api/v3"


def fetch(place: Place, request: Request, client: Session) -> Reply:
    is_raw = place.kind in (Kind.FILE, Kind.README)  # the only form in which files over 1 MB are given
    reply = _get(base_url(request.url) + place.endpoint, request, client, "raw+json" if is_raw else "json")
    if is_raw and reply.status == 200:  # the API gives every file the same type
        media = content.type_by_name(place.path or "README.md")
        is_known = files.is_documentation(place.path or "README") and media in content.CONTENT_TYPES
        others = [pair for pair in reply.headers if pair[0].lower() != "content-type"]
        reply.headers = [*others, ("Content-Type", media if is_known else "text/plain")]
    return replace(_completed(place, reply, request, client), url=request.url)


def _completed(place: Place, reply: Reply, request: Request, client: Session) -> Reply:
    if reply.status == 409 and place.kind is Kind.TREE:  # a repository with no commit yet
        reply = Reply(reply.url, 200, [("Content-Type", "application/json")], b'{"tree": []}')
    elif reply.status == 200 and request.method == "GET":
        if place.kind is Kind.ISSUE:
            reply = _with_comments(reply, request, client)
        elif place.kind is Kind.REPOSITORY and (name := data(reply)["full_name"]).lower() != place.name.lower():
            reply = Reply(reply.url, 301, [("Location", f"{place.origin}/{name}")])
        elif place.kind in (Kind.REPOSITORIES, Kind.ISSUES) and not next_url(reply) and len(data(reply)) >= PER_PAGE:
            # A full last page gains a next one without changing, which a 304 would hide.
            reply.headers = [pair for pair in reply.headers if pair[0].lower() not in ("etag", "last-modified")]
    return reply


def data(reply: Reply) -> Any:
    try:
        value = json.loads(reply.body)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict | list):
        raise PageError(Reason.BAD_REPLY, "GitHub's API did not answer in JSON")
    return value


def next_url(reply: Reply) -> str | None:
    match = _NEXT.search(", ".join(reply.header_values("link")))
    return match[1] if match else None


def pause_after(reply: Reply) -> float:
    """Seconds for which GitHub wants no request. The last request of an hour's allowance tells that too."""
    refused = reply.status in (403, 429)
    if refused and reply.retry_after is not None:
        return max(reply.retry_after, 1)
    if reply.header("x-ratelimit-remaining") == "0":
        reset = reply.header("x-ratelimit-reset")
        return max(int(reset[:12]) - reply.server_time, 0) + 1 if reset.isascii() and reset.isdecimal() else LEAST_WAIT
    return LEAST_WAIT if reply.status == 429 or (refused and b"rate limit" in reply.body.lower()) else 0


def _get(url: str, page: Request, client: Session, media: str) -> Reply:
    base = base_url(page.url)
    headers = {"Accept": "application/vnd.github" + ("+json" if media == "json" else f".{media}")}
    headers["X-GitHub-Api-Version"] = VERSION
    fleets = os.environ.get("CRAWLMGR_GITHUB_TOKEN", "").strip() if _is_github_com(page.url) else ""
    if token := client.access.token_for(page.url) or fleets:
        headers["Authorization"] = f"Bearer {token}"
    for _ in range(MAX_REDIRECTS + 1):
        if urls.origin(url) != urls.origin(base):  # the token goes nowhere else
            raise PageError(Reason.BAD_REDIRECT, f"GitHub's API pointed to {urls.origin(url)}")
        reply = client.exchange(Request(url, page.method, {**page.headers, **headers}, pause=pause_after))
        if reply.status in (403, 429) and (wait := pause_after(reply)):
            return replace(reply, status=429, headers=[("Retry-After", f"{wait:.0f}")])
        if reply.status == 401:
            raise PageError(Reason.ACCESS_DENIED, "GitHub refused the token" if token else "GitHub wants a token")
        if reply.status not in REDIRECTS or not reply.location:
            return reply
        url = reply.location  # a renamed repository
    raise PageError(Reason.TOO_MANY_REDIRECTS)


def _with_comments(issue: Reply, page: Request, client: Session) -> Reply:
    """A thread is stored whole, under the issue's own validators, which a new comment changes."""
    thread = {"issue": data(issue), "comments": []}
    url = f"{issue.url}/comments?per_page={PER_PAGE}" if thread["issue"].get("comments") else None
    for _ in range(MAX_COMMENT_PAGES):
        if url is None:
            break
        reply = _get(url, Request(page.url), client, "json")
        if reply.status != 200:
            return reply
        thread["comments"] += data(reply)
        url = next_url(reply)
    return replace(issue, body=json.dumps(thread).encode())


@functools.cache
def _configured(base: str) -> str:
    try:
        return urls.typed_url(base).rstrip("/")
    except ValueError as error:
        raise PageError(Reason.CLIENT_ERROR, f"CRAWLMGR_GITHUB_API_URL: {error}") from None


def _is_github_com(url: str) -> bool:
    return urls.host(url).removeprefix("www.") == "github.com"
