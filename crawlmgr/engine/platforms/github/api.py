"""Requests to GitHub's REST API: its token, media types, redirects, paging and both rate limits."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from crawlmgr.engine import content, urls
from crawlmgr.engine.limits import MAX_REDIRECTS, MEBIBYTE
from crawlmgr.engine.net.session import Session
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.platforms.github import files, licences
from crawlmgr.engine.platforms.github.places import PER_PAGE, Kind, Place
from crawlmgr.engine.replies import REDIRECTS, Reply, Request

VERSION = "2022-11-28"
LEAST_WAIT = 60  # for a limit that names no time
MAX_COMMENT_PAGES = 10
MAX_LOOKUP_PAGES = 10
MAX_TREE_BYTES = 50 * MEBIBYTE  # as for a sitemap; the 100,000 entries of a full tree take about half
MAX_MESSAGE = 500

_NEXT = re.compile(r'<([^<>]+)>\s*;\s*rel="next"')


def base_url(url: str) -> str:
    """GitHub Enterprise Server has its API on its own host."""
    if _is_github_com(url):
        return _configured(os.environ.get("CRAWLMGR_GITHUB_API_URL", "").strip() or "https://api.github.com")
    return f"{urls.origin(url)}/api/v3"


def fetch(place: Place, request: Request, client: Session) -> Reply:
    try:
        reply = _fetch(place, request, client)
    except _NoAnswer as failure:
        reply = failure.reply
    return replace(reply, url=request.url)


def complaint(reply: Reply) -> str:
    """GitHub's own words for an error, such as that an organisation wants single sign-on."""
    with contextlib.suppress(PageError):
        if isinstance(said := data(reply), dict) and isinstance(message := said.get("message"), str):
            return " ".join(message.split())[:MAX_MESSAGE]
    return ""


class _NoAnswer(Exception):
    """A request on which a page depends has failed, and the page fails in the same way."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def _fetch(place: Place, request: Request, client: Session) -> Reply:
    if place.may_have_longer_ref and (meant := _with_whole_ref(place, request, client)) != place:
        return Reply(request.url, 302, [("Location", meant.url)])
    match place.kind:
        case Kind.FILE | Kind.README:
            return _file(place, request, client)
        case Kind.REPOSITORY:
            return _repository(place, request, client)
        case Kind.TREE:
            return _tree(place, request, client)
    return _completed(place, _get(base_url(request.url) + place.endpoint, request, client, "json"), request, client)


def _file(place: Place, request: Request, client: Session) -> Reply:
    address = base_url(request.url) + place.licence_endpoint
    licence = _recall(
        address, request, client, lambda: "".join(map(licences.spdx_id, _look_up(address, request, client)))
    )
    request, stored_licence = licences.untagged(request)
    if (stored_licence or "") != licence:  # a 304 would leave the record with the old one
        request = licences.unconditional(request)
    # Raw is the only form in which files over 1 MB are given.
    reply = _get(base_url(request.url) + place.endpoint, request, client, "raw+json")
    if reply.status != 200:
        return reply
    if (kind := _described_as(reply)) == "dir":
        return Reply(reply.url, 301, [("Location", place.tree_url())])
    if kind:
        raise PageError(Reason.UNWANTED_TYPE, f"a {kind}")
    media = content.type_by_name(place.path or "README.md")  # the API gives every file the same type
    is_known = files.is_documentation(place.path or "README") and media in content.CONTENT_TYPES
    others = [pair for pair in reply.headers if pair[0].lower() != "content-type"]
    reply.headers = [*others, ("Content-Type", media if is_known else "text/plain")]
    return licences.tagged(licences.linked(reply, licence), licence)


def _described_as(reply: Reply) -> str:
    """What has no raw form is described in JSON: a folder, a submodule, or a symlink that leads to no file."""
    if content.declared_type(reply.content_type) == "application/json" and "vnd.github.raw" not in reply.content_type:
        with contextlib.suppress(PageError):
            match data(reply):
                case [{"type": str(), "path": str(), "sha": str()}, *_]:
                    return "dir"
                case {"type": "submodule" | "symlink" as kind, "path": str(), "sha": str()}:
                    return str(kind)
    return ""


def _repository(place: Place, request: Request, client: Session) -> Reply:
    """Its details name its licence, even in a 304, which spares its files a request for that."""
    request, licence = licences.untagged(request)
    if licence is None:
        request = licences.unconditional(request)
    reply = _completed(place, _get(base_url(request.url) + place.endpoint, request, client, "json"), request, client)
    if reply.status == 200 and request.method == "GET":
        reply = licences.tagged(reply, licence := licences.spdx_id(data(reply)))
    if reply.status in (200, 304) and licence is not None:
        _recall(base_url(request.url) + place.licence_endpoint, request, client, lambda: licence)
    return reply


def _tree(place: Place, request: Request, client: Session) -> Reply:
    request = replace(request, body_bytes=max(client.limits.body_bytes, MAX_TREE_BYTES))
    try:
        reply = _get(base_url(request.url) + place.endpoint, request, client, "json")
    except PageError as error:
        if error.reason is not Reason.TOO_LARGE or "flat" in place.query:
            raise
        return Reply(request.url, 200, [("Content-Type", "application/json")], b'{"tree": [], "truncated": true}')
    return _completed(place, reply, request, client)


def _with_whole_ref(place: Place, page: Request, client: Session) -> Place:
    """Only the repository's branches and tags can tell where a name such as release/1.0 ends and the path begins."""
    place = place.without_namespace()

    def names(address: str) -> str:
        found = (one["ref"].split("/", 2)[2] for refs in _look_up(address, page, client) for one in refs)
        return "\n".join(name for name in found if f"{name}/".startswith(f"{place.ref}/"))

    for namespace in ("heads", "tags"):
        address = base_url(page.url) + place.refs_endpoint(namespace)
        for name in _recall(address, page, client, functools.partial(names, address)).split():
            if meant := place.at_ref(name):
                return meant
    return place


def _recall(address: str, page: Request, client: Session, find: Callable[[], str]) -> str:
    """Asked once in a run. What one token may see is kept apart from what another may."""
    return client.recall(f"{address} {_token(page, client)}", lambda: find().encode()).decode()


def _look_up(address: str, page: Request, client: Session) -> Iterator[Any]:
    """Each page of an answer, and none if there is no such thing."""
    url: str | None = address
    for _ in range(MAX_LOOKUP_PAGES):
        if url is None or (reply := _get(url, Request(page.url), client, "json")).status in (404, 409):
            return
        if reply.status != 200:
            raise _NoAnswer(reply)
        yield data(reply)
        url = next_url(reply)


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
    if token := _token(page, client):
        headers["Authorization"] = f"Bearer {token}"
    for _ in range(MAX_REDIRECTS + 1):
        if urls.origin(url) != urls.origin(base):  # the token goes nowhere else
            raise PageError(Reason.BAD_REDIRECT, f"GitHub's API pointed to {urls.origin(url)}")
        reply = client.exchange(
            Request(url, page.method, {**page.headers, **headers}, body_bytes=page.body_bytes, pause=pause_after)
        )
        if reply.status in (403, 429) and (wait := pause_after(reply)):
            return replace(reply, status=429, headers=[("Retry-After", f"{wait:.0f}")])
        if reply.status == 401:
            raise PageError(Reason.ACCESS_DENIED, "GitHub refused the token" if token else "GitHub wants a token")
        if reply.status not in REDIRECTS or not reply.location:
            return reply
        url = reply.location  # a renamed repository
    raise PageError(Reason.TOO_MANY_REDIRECTS)


def _token(page: Request, client: Session) -> str:
    fleets = os.environ.get("CRAWLMGR_GITHUB_TOKEN", "").strip() if _is_github_com(page.url) else ""
    return client.access.token_for(page.url) or fleets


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
