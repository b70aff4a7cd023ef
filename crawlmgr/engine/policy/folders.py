"""The folder that a person means by a start URL, judged by where it lands and what its page links to."""

from collections.abc import Collection, Iterable
from urllib.parse import unquote

from crawlmgr.engine import urls
from crawlmgr.engine.policy import editions
from crawlmgr.engine.policy.wanted import Wanted

NEARLY_ALL = 0.9


def meant_root(start_url: str, landing: str, links: Iterable[str] = ()) -> str:
    """The host and folder, as `scope.root_of` gives them."""
    start, landed, authority = path_of(start_url), path_of(landing), urls.split(landing).authority
    hosts, assets = (authority, urls.twin(authority)), Wanted().refuses_ending
    linked = {path_of(url) for url in links if urls.split(url).authority in hosts and not assets(url)}
    linked -= {landed.rstrip("/"), landed.rstrip("/") + "/"}
    folder = _as_written(start, landed, linked) or _around(landed, linked)
    if folder is None:
        is_subdomain = urls.host(landing).endswith("." + urls.host(start_url).removeprefix("www."))
        is_own_host = is_subdomain and not authority.startswith("www.")  # as when /docs/ has moved to docs.example.com
        folder = "/" if is_own_host or folder_of(start) == "/" else folder_of(landed)
    return authority + folder


def path_of(url: str) -> str:
    return unquote(urls.split(urls.without_route(url)).path)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0] + "/"


def folders_of(path: str) -> list[str]:
    """The deepest first, and `/` last."""
    return [path[: at + 1] for at in reversed(range(len(path))) if path[at] == "/"]


def count_under(folder: str, paths: Iterable[str]) -> int:
    return sum(f"{path}/".startswith(folder) for path in paths)


def _as_written(start: str, landed: str, linked: Collection[str]) -> str | None:
    """The start URL's own folder, wherever it now lies."""
    written, name = folder_of(start), start.rpartition("/")[2]
    own = _through(landed, name)
    if own and (len(landed) > len(own) or count_under(own, linked) or (landed == own and written == "/")):
        return own
    if written == "/" and name and "." not in name and not own:  # /docs has become /manual/start/
        return None
    return written if f"{landed}/".startswith(written) else _through(landed, written.split("/")[-2])


def _through(path: str, name: str) -> str | None:
    """The path as far as the folder of this name."""
    before, found, _ = f"{path}/".partition(f"/{name}/")
    return before + found if name and found else None


def _around(landed: str, linked: Collection[str]) -> str | None:
    """For a page deep in a manual: the folder that holds the pages beside it."""
    above = folders_of(landed.rstrip("/") + "/")[:-1]
    if not above or not (in_section := count_under(above[-1], linked)):
        return None
    shares = ((folder, count_under(folder, linked) / in_section) for folder in above)
    return next(one for one, share in shares if share >= NEARLY_ALL or (share > 0.5 and editions.names_a_manual(one)))
