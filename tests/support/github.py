"""A stand-in for GitHub's REST API, written from its documentation. It keeps time by Django's clock."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from email.utils import format_datetime
from urllib.parse import parse_qsl, unquote, urlencode

from django.utils import timezone

from tests.support.web import Answer

TOKEN = "ghp_0123456789abcdefghijklmnopqrstuvwxyz"
JSON = "application/json; charset=utf-8"


@dataclass
class Repository:
    files: dict = field(default_factory=dict)
    issues: list = field(default_factory=list)  # each with its comments under "thread"
    details: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)  # besides `main`: from "heads/NAME" or "tags/NAME" to a `Repository`
    submodules: list = field(default_factory=list)

    def at(self, ref):
        """None if there is no such branch or tag."""
        return self if ref in ("HEAD", "main") else self.refs.get(f"heads/{ref}") or self.refs.get(f"tags/{ref}")


class GitHubApi:
    """The route of a `WebSite`. Its lists can be cut shorter than GitHub's, so that paging needs few requests."""

    def __init__(self, repositories, organisations=()):
        self.repositories, self.organisations = repositories, organisations
        self.renamed = {}  # from old names to new
        self.most_per_page, self.most_in_tree = 100, 100_000
        self.used, self.reset = 0, self._now() + 3600
        self.secondary = {}  # by the start of a path, the status and headers with which it is refused once
        self.refusals_left = 0  # further times that each of those is refused
        self.blocked_until, self.too_early = 0, []

    def __call__(self, asked):
        if self._now() >= self.reset:
            self.used, self.reset = 0, self._now() + 3600
        if self._now() < self.blocked_until:
            self.too_early.append(asked.path)
        authorization = asked.headers["Authorization"]
        limit = 5000 if authorization else 60
        answer = self._refusal(asked, limit) or self._conditional(asked, self._resource(asked))
        self.used += not (answer.status == 304 and authorization)
        if self.used >= limit:
            self.blocked_until = self.reset
        counts = {"limit": limit, "remaining": max(limit - self.used, 0), "used": self.used, "reset": self.reset}
        answer.headers |= {f"x-ratelimit-{name}": value for name, value in counts.items()}
        answer.headers["Date"] = format_datetime(timezone.now(), usegmt=True)
        return answer

    def _refusal(self, asked, limit):
        if not asked.headers["User-Agent"]:
            return _error(403, "Please make sure your request has a User-Agent header")
        if asked.headers["Authorization"] not in (None, f"Bearer {TOKEN}"):
            return _error(401, "Bad credentials")
        if self.used >= limit:
            return _error(403, "API rate limit exceeded")
        for start in [start for start in self.secondary if asked.path.startswith(start)]:
            status, headers = self.secondary[start] if self.refusals_left else self.secondary.pop(start)
            self.refusals_left = max(self.refusals_left - 1, 0)
            self.blocked_until = self._now() + headers.get("retry-after", 60)
            return _error(status, "You have exceeded a secondary rate limit", headers)
        return None

    def _conditional(self, asked, answer):
        if answer.status == 200:
            answer.body = answer.body.encode() if isinstance(answer.body, str) else answer.body
            answer.headers["ETag"] = f'W/"{hashlib.sha256(answer.body).hexdigest()}"'
            if asked.headers["If-None-Match"] == answer.headers["ETag"]:
                return Answer(b"", 304, None, {"ETag": answer.headers["ETag"]})
        return answer

    def _resource(self, asked):
        path, _, query = asked.path.removeprefix("/api/v3").partition("?")
        query, names = dict(parse_qsl(query)), list(self.repositories)
        match [unquote(step) for step in path.split("/")[1:]]:
            case ["users", owner] if any(name.startswith(f"{owner}/") for name in names):
                kind = "Organization" if owner in self.organisations else "User"
                return _json({"login": owner, "type": kind, "name": owner.title(), "bio": f"All about {owner}"})
            case ["users" | "orgs" as kind, owner, "repos"] if kind == "users" or owner in self.organisations:
                return self._page(asked, query, [self._about(n) for n in sorted(names) if n.startswith(f"{owner}/")])
            case ["repos", owner, name, *rest] if new := self.renamed.get(f"{owner}/{name}"):
                target = "/".join([f"http://{asked.headers['Host']}/repositories/{names.index(new)}", *rest])
                return _error(301, "Moved Permanently", {"Location": target})
            case ["repos", owner, name, *rest] if f"{owner}/{name}" in names:
                return self._within(f"{owner}/{name}", rest, asked, query)
            case ["repositories", number, *rest]:
                return self._within(names[int(number)], rest, asked, query)
        return _error(404, "Not Found")

    def _within(self, name, steps, asked, query):
        repository = self.repositories[name]
        if not (version := repository.at(query.get("ref", "HEAD"))):
            return _error(404, f"No commit found for the ref {query['ref']}")
        files, issues = version.files, repository.issues
        shown = [
            {"number": number, "state": "open", "user": {"login": "ada"}, "created_at": "2024-05-06T07:08:09Z"}
            | {key: value for key, value in issue.items() if key != "thread"}
            | {"comments": len(issue.get("thread", []))}
            for number, issue in enumerate(issues, 1)
        ]
        match steps:
            case []:
                return _json(self._about(name))
            case ["git", *_] if not files:
                return _error(409, "Git Repository is empty.")
            case ["git", "trees", sha]:
                return self._tree(repository, sha, "recursive" in query)
            case ["git", "matching-refs", *start]:
                refs = sorted(ref for ref in ["heads/main", *repository.refs] if ref.startswith("/".join(start)))
                return _json([{"ref": f"refs/{ref}", "object": {"type": "commit"}} for ref in refs])
            case ["license"] if version.details.get("license"):
                return _json({"name": "LICENSE", "type": "file", "license": version.details["license"]})
            case ["readme"] if "README.md" in files:
                return _file(asked, files["README.md"])
            case ["contents", *path] if "/".join(path) in files:
                return _file(asked, files["/".join(path)])
            case ["contents", *path] if "/".join(path) in repository.submodules:
                return _json({"type": "submodule", "path": "/".join(path), "sha": "0" * 40})
            case ["contents", *path] if inside := [one for one in files if one.startswith("/".join([*path, ""]))]:
                return _json([{"type": "file", "path": one, "sha": "0" * 40} for one in inside])  # even if asked raw
            case ["issues"]:
                wanted = [one for one in shown if query.get("state", "open") in ("all", one["state"])]
                return self._page(asked, query, wanted if query.get("direction") == "asc" else wanted[::-1])
            case ["issues", number]:
                return _json(shown[int(number) - 1])
            case ["issues", number, "comments"]:
                by = {"user": {"login": "bo"}, "created_at": "2024-05-07T00:00:00Z"}
                return self._page(asked, query, [by | {"body": body} for body in issues[int(number) - 1]["thread"]])
        return _error(404, "Not Found")

    def _about(self, name):
        usual = {"description": None, "license": None, "fork": False, "has_issues": True, "default_branch": "main"}
        return {"name": name.partition("/")[2], "full_name": name} | usual | self.repositories[name].details

    def _tree(self, repository, sha, recursive):
        """A folder's SHA is its ref and path in hexadecimal."""
        ref, _, folder = (bytes.fromhex(sha).decode() if re.fullmatch("([0-9a-f]{2})+", sha) else sha).partition(":")
        if not repository.at(ref):
            return _error(404, "Not Found")
        files, entries = repository.at(ref).files, {}
        for path in sorted(path.removeprefix(folder) for path in files if path.startswith(folder)):
            steps = path.split("/")
            for depth in range(1, len(steps)):
                inner = "/".join(steps[:depth])
                entries[inner] = {"type": "tree", "mode": "040000", "sha": f"{ref}:{folder}{inner}/".encode().hex()}
            entries[path] = {"type": "blob", "mode": "100644", "size": len(files[folder + path])}
        tree = [entry | {"path": path} for path, entry in entries.items() if recursive or "/" not in path]
        return _json({"sha": sha, "tree": tree[: self.most_in_tree], "truncated": len(tree) > self.most_in_tree})

    def _page(self, asked, query, items):
        size, number = min(int(query.get("per_page", 30)), self.most_per_page), int(query.get("page", 1))
        last = -(-len(items) // size)
        pages = ({"prev": number - 1} if number > 1 else {}) | (
            {"next": number + 1, "last": last} if number < last else {}
        )
        address = f"http://{asked.headers['Host']}{asked.path.partition('?')[0]}"
        links = ", ".join(f'<{address}?{urlencode(query | {"page": to})}>; rel="{rel}"' for rel, to in pages.items())
        return _json(items[(number - 1) * size : number * size], headers={"Link": links or None})

    def _now(self):
        return int(timezone.now().timestamp())


def _file(asked, content):
    content = content.encode() if isinstance(content, str) else content
    if ".raw" in asked.headers["Accept"]:
        return Answer(content, type="application/vnd.github.raw+json; charset=utf-8")
    if len(content) > 1024 * 1024:
        return _json({"type": "file", "encoding": "none", "content": ""})
    return _json({"type": "file", "encoding": "base64", "content": base64.encodebytes(content).decode()})


def _json(value, status=200, headers=None):
    return Answer(json.dumps(value), status, JSON, dict(headers or {}))


def _error(status, message, headers=None):
    return _json({"message": message, "documentation_url": "https://docs.github.com/rest"}, status, headers)
