"""The links and documents in what GitHub's API has answered."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from crawlmgr.engine import content
from crawlmgr.engine.content import text
from crawlmgr.engine.documents import Document, ExtractionSettings, RuleTexts, Scan
from crawlmgr.engine.dom import encoding
from crawlmgr.engine.limits import MAX_URL_LENGTH
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.platforms.github import api, files, licences
from crawlmgr.engine.platforms.github.places import Kind, Place
from crawlmgr.engine.replies import Reply

SYMLINK = "120000"
_NEED_CONVERTING = (".html", ".htm", ".pdf", ".docx")


def scan(place: Place, reply: Reply) -> Scan:
    if place.kind in (Kind.FILE, Kind.README, Kind.ISSUE):
        return Scan()
    data = api.data(reply)
    more = [place.next_page(url)] if (url := api.next_url(reply)) else []
    match place.kind:
        case Kind.OWNER:
            return Scan([f"{place.home}?tab=repositories{'&organisation=1' if data['type'] == 'Organization' else ''}"])
        case Kind.REPOSITORIES:
            return Scan([f"{place.home}/{found['name']}" for found in data if not found.get("fork")] + more)
        case Kind.ISSUES:
            return Scan([f"{place.home}/issues/{one['number']}" for one in data if "pull_request" not in one] + more)
        case Kind.REPOSITORY:
            return Scan([place.tree_url(), *([f"{place.home}/issues"] if data.get("has_issues") else [])])
    return Scan([url for url in _in_tree(place, data) if len(url) <= MAX_URL_LENGTH])


def extract(place: Place, reply: Reply, settings: ExtractionSettings) -> list[Document]:
    match place.kind:
        case Kind.FILE | Kind.README:
            return [_file(place, reply, settings)]
        case Kind.OWNER:
            return [_owner(api.data(reply))]
        case Kind.REPOSITORY:
            return [_repository(api.data(reply))]
        case Kind.ISSUE:
            return [_thread(place, **api.data(reply))]
        case Kind.TREE if "flat" in place.query and (tree := api.data(reply)).get("truncated"):
            raise PageError(Reason.TRUNCATED, f"GitHub lists only {len(tree['tree']):,} of this folder's entries")
    raise PageError(Reason.INDEX_PAGE)


def _in_tree(place: Place, tree: dict[str, Any]) -> Iterator[str]:
    """A tree too large for one reply is asked for again flat, and then subtree by subtree."""
    is_flat = "flat" in place.query
    if tree.get("truncated") and not is_flat:
        yield place.tree_url(**place.query, flat="1")
        return
    wanted = f"{place.path}/".lstrip("/")
    for entry in tree["tree"]:
        path = place.query.get("at", "") + entry["path"]
        is_inside = f"{path}/".startswith(wanted)
        if entry["type"] == "tree" and is_flat and (is_inside or wanted.startswith(f"{path}/")):
            yield from [place.tree_url(sha=entry["sha"], at=f"{path}/")] if files.is_its_own(path) else []
        elif entry["type"] == "blob" and entry.get("mode") != SYMLINK and is_inside:
            yield from [place.file_url(path)] if files.is_worth_listing(path, entry.get("size", 0)) else []


def _file(place: Place, reply: Reply, settings: ExtractionSettings) -> Document:
    path = PurePosixPath(place.path or "README")
    is_prose = files.is_documentation(str(path))
    if files.is_lfs_pointer(reply.body):
        raise PageError(Reason.UNWANTED_TYPE, "a Git LFS pointer")
    if is_prose and path.suffix.lower() in _NEED_CONVERTING:
        document = content.extract(reply, replace(settings, rules=RuleTexts()))[0]
    elif b"\0" in reply.body[:8000] and not reply.body.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise PageError(Reason.UNWANTED_TYPE, "a binary file")
    elif is_prose:
        document = replace(text.extract(reply, settings), images=_images(reply))
    else:
        code = encoding.decode(reply.body, html=False)
        document = Document(text.fenced(code, path.suffix[1:]) if code.strip() else "")
    # No fields, which would keep the many copies of a licence from being taken for duplicates.
    return replace(
        document, title=document.title or f"{place.name}: {path}", license=document.license or licences.of(reply)
    )


def _images(reply: Reply) -> list[str]:
    """Under `blob` lies a page about an image, and under `raw` the image."""
    home = Place.of(reply.url).home
    page = reply if "/blob/" in reply.url else replace(reply, url=f"{home}/blob/HEAD/README.md")
    return [url.replace(f"{home}/blob/", f"{home}/raw/") for url in text.images(page)]


def _owner(owner: dict[str, Any]) -> Document:
    title, about = owner.get("name") or owner["login"], owner.get("bio") or owner.get("description") or ""
    fields = {"kind": owner["type"].lower(), "login": owner["login"], "homepage": owner.get("blog") or None}
    return Document(f"# {title}\n\n{about}".strip(), title, date=_day(owner), description=about, fields=fields)


def _repository(repository: dict[str, Any]) -> Document:
    name, about = repository["full_name"], repository.get("description") or ""
    licence = repository.get("license") or {}
    spdx = licences.spdx_id(repository)
    facts = {
        "Language": repository.get("language"),
        "Topics": ", ".join(repository.get("topics") or []),
        "Licence": licence.get("name"),
        "Homepage": repository.get("homepage"),
    }
    listed = "\n".join(f"- {label}: {value}" for label, value in facts.items() if value)
    fields = {
        "kind": "repository",
        "repository": name,
        "license": spdx or None,
        "stars": repository.get("stargazers_count"),
        "forks": repository.get("forks_count"),
        "topics": repository.get("topics") or [],
        "programming_language": repository.get("language"),
        "homepage": repository.get("homepage") or None,
        "default_branch": repository.get("default_branch"),
        "archived": bool(repository.get("archived")),
    }
    body = "\n\n".join(filter(None, [f"# {name}", about, listed]))
    return Document(body, name, name.partition("/")[0], _day(repository), about, license=spdx, fields=fields)


def _thread(place: Place, issue: dict[str, Any], comments: list[dict[str, Any]]) -> Document:
    parts = [f"# {issue['title']}", issue.get("body") or ""]
    for comment in comments:
        parts += [f"## {_author(comment) or 'Comment'}, {_day(comment)}", comment.get("body") or ""]
    labels = [label["name"] if isinstance(label, dict) else label for label in issue.get("labels") or []]
    fields = {"kind": "issue", "repository": place.name, "number": issue["number"], "state": issue["state"]}
    body = "\n\n".join(filter(None, map(str.strip, parts))).replace("\r\n", "\n")
    return Document(body, issue["title"], _author(issue), _day(issue), fields=fields | {"labels": labels})


def _author(thing: dict[str, Any]) -> str:
    return str((thing.get("user") or {}).get("login", ""))


def _day(thing: dict[str, Any]) -> str:
    return str(thing.get("created_at") or "")[:10]
