"""What a GitHub URL names, and which endpoint of the API holds it."""

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from urllib.parse import parse_qsl, quote, unquote, urlencode

from crawlmgr.engine import urls

PER_PAGE = 100

_NAME = re.compile(r"[\w.-]+", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_PAGING = ("page", "after", "before", "since")
_GITHUBS_OWN = frozenset(
    """about apps collections contact customer-stories enterprise events explore features issues login marketplace
    notifications pricing pulls readme resources robots.txt search security settings site sitemap.xml solutions sponsors
    team topics trending users .well-known""".split()  # noqa: SIM905
)


class Kind(Enum):
    OWNER = auto()
    REPOSITORIES = auto()
    REPOSITORY = auto()
    README = auto()
    TREE = auto()
    FILE = auto()
    ISSUES = auto()
    ISSUE = auto()


@dataclass(frozen=True)
class Place:
    origin: str
    kind: Kind
    name: str  # `owner` or `owner/repository`
    ref: str = "HEAD"
    path: str = ""  # of a file or folder, or an issue's number
    query: dict[str, str] = field(default_factory=dict)

    @classmethod
    def find(cls, url: str) -> "Place | None":
        _, _, path, query = urls.split(url)
        steps = [unquote(step) for step in path.split("/") if step]
        if steps[:1] == ["orgs"] and steps[2:] in ([], ["repositories"]):
            steps = steps[1:2]
        if not steps or steps[0] in (*_GITHUBS_OWN, "orgs") or not all(map(_NAME.fullmatch, steps[:2])):
            return None
        if any(part in (".", "..") for step in steps for part in step.split("/")):  # it would leave the endpoint
            return None
        place = cls(
            urls.origin(url), Kind.OWNER, "/".join(steps[:2]).removesuffix(".git"), query=dict(parse_qsl(query))
        )
        tab = place.query.get("tab")
        match steps[1:]:
            case []:
                return replace(place, kind=Kind.REPOSITORIES) if tab == "repositories" else place
            case [_]:
                return replace(place, kind=Kind.README if tab == "readme-ov-file" else Kind.REPOSITORY)
            case [_, "tree", ref, *rest]:
                return replace(place, kind=Kind.TREE, ref=ref, path="/".join(rest))
            case [_, "blob", ref, *rest] if rest:
                return replace(place, kind=Kind.FILE, ref=ref, path="/".join(rest))
            case [_, "issues"]:
                return replace(place, kind=Kind.ISSUES)
            case [_, "issues", number] if number.isascii() and number.isdecimal():
                return replace(place, kind=Kind.ISSUE, path=number)
        return None

    @classmethod
    def of(cls, url: str) -> "Place":
        place = cls.find(url)
        assert place, "the dispatcher sends no other URL"
        return place

    @property
    def home(self) -> str:
        return f"{self.origin}/{self.name}"

    @property
    def endpoint(self) -> str:
        repository = f"/repos/{self.name}"
        paging = urlencode({"per_page": PER_PAGE} | {name: self.query[name] for name in _PAGING if name in self.query})
        match self.kind:
            case Kind.OWNER:
                return f"/users/{self.name}"  # which answers for organisations too
            case Kind.REPOSITORIES:
                return (
                    f"/{'orgs' if 'organisation' in self.query else 'users'}/{self.name}/repos?sort=full_name&{paging}"
                )
            case Kind.REPOSITORY:
                return repository
            case Kind.README:
                return f"{repository}/readme"
            case Kind.TREE:
                tree = quote(self.query.get("sha", self.ref), safe="")
                return f"{repository}/git/trees/{tree}{'' if 'flat' in self.query else '?recursive=1'}"
            case Kind.FILE:
                return f"{repository}/contents/{quote(self.path)}{self._ref_query}"
            case Kind.ISSUES:  # oldest first, so that a new issue changes only the last page
                return f"{repository}/issues?state=all&sort=created&direction=asc&{paging}"
            case Kind.ISSUE:
                return f"{repository}/issues/{self.path}"

    @property
    def licence_endpoint(self) -> str:
        return f"/repos/{self.name}/license{self._ref_query}"

    @property
    def _ref_query(self) -> str:
        return "" if self.ref == "HEAD" else f"?ref={quote(self.ref, safe='')}"

    @property
    def url(self) -> str:
        """Of a file or folder."""
        return self.file_url(self.path) if self.kind is Kind.FILE else self.tree_url()

    @property
    def may_have_longer_ref(self) -> bool:
        """Whether the first steps of the path could be the rest of a branch's or tag's name."""
        has_steps = "/" in self.path if self.kind is Kind.FILE else self.kind is Kind.TREE and bool(self.path)
        return has_steps and not (self.ref == "HEAD" or "/" in self.ref or _COMMIT.fullmatch(self.ref))

    def refs_endpoint(self, namespace: str) -> str:
        """Lists the `heads` or `tags` whose names begin with `ref`."""
        return f"/repos/{self.name}/git/matching-refs/{namespace}/{quote(self.ref, safe='')}"

    def at_ref(self, name: str) -> "Place | None":
        """The same URL as it reads if `name` is its branch or tag. None if it cannot be."""
        whole = f"{self.ref}/{self.path}/"
        path = whole.removeprefix(f"{name}/").rstrip("/")
        fits = whole.startswith(f"{name}/") and (path or self.kind is Kind.TREE)
        return replace(self, ref=name, path=path) if fits else None

    def without_namespace(self) -> "Place":
        """A URL may write `refs/heads/main` for `main`."""
        match [self.ref, *self.path.split("/")]:
            case ["refs", "heads" | "tags", ref, *rest] if rest or self.kind is Kind.TREE:
                return replace(self, ref=ref, path="/".join(rest))
        return self

    def next_page(self, api_url: str) -> str:
        """The URL of the page that a Link header names."""
        paging = {name: value for name, value in parse_qsl(urls.split(api_url).query) if name in _PAGING}
        kept = {name: value for name, value in self.query.items() if name in ("tab", "organisation")}
        return f"{self.home}{'/issues' if self.kind is Kind.ISSUES else ''}?{urlencode(kept | paging)}"

    def file_url(self, path: str) -> str:
        return f"{self.home}/blob/{quote(self.ref, safe='')}/{quote(path)}"

    def tree_url(self, **query: str) -> str:
        url = f"{self.home}/tree/{quote(self.ref, safe='')}/{quote(self.path)}".rstrip("/")
        return f"{url}?{urlencode(query)}" if query else url
