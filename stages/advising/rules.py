"""The kinds of advice, the most pressing first. Each rule is silent unless the evidence is plain."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from crawlmgr.engine import platforms, urls
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy import editions
from crawlmgr.engine.policy.folders import count_under, folder_of, folders_of, path_of
from crawlmgr.engine.policy.patterns import Patterns
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.web.formatting import counted
from sites.models import Reach, Rendering
from stages.advising.evidence import Evidence
from stages.models import Advice

Kind = Advice.Kind

FEW_RECORDS = 3  # nobody adds a site for so few
FAR_MORE = 5  # times the records
MANY_REQUESTS = 25
SHARED_PAGES = 5  # by which two editions are known to be of one manual
MOST_PAGES = 10_000_000

# Nearly every site links to these, and none is a part of it.
_ELSEWHERE = re.compile(
    r"(?:^|\.)(?:facebook|twitter|x|instagram|youtube|youtu|tiktok|pinterest|reddit|discord|t|wa|whatsapp|wikipedia"
    r"|google|apple|amazon|gitlab|bsky|mastodon|doi|archive|npmjs|pypi|stackoverflow)\.[a-z]{2,6}(?:\.[a-z]{2})?$"
)


def all_for(evidence: Evidence) -> Iterator[Advice]:
    """Not yet saved. A platform knows its own scope."""
    if evidence.starts and platforms.for_url(evidence.starts[0]) is platforms.GENERAL:
        yield from filter(None, (rule(evidence) for rule in RULES))


def _rendering(seen: Evidence) -> Advice | None:
    routes = len(seen.refused.get(Reason.HASH_ROUTE, ()))
    if seen.site.render != Rendering.OFF:
        return None
    if seen.shells and 3 * seen.shells >= seen.read:
        shells = (
            "the page is an empty shell"
            if seen.read == 1
            else f"{seen.shells:,} of {seen.read:,} pages are empty shells"
        )
        evidence = f"{shells} that scripts fill"
    elif routes >= max(2, seen.records):
        evidence = f"{routes:,} links lead to hash routes, which only a browser can show"
    else:
        return None
    text = f"{seen.tally}; {evidence}: render them"
    return Advice(kind=Kind.RENDERING, text=text, option="render", value=Rendering.AUTO.value)


def _folder(seen: Evidence) -> Advice | None:
    start, host = seen.starts[0], urls.split(seen.starts[0]).authority
    own = [root.removeprefix(host) for root in seen.roots if f"{host}{path_of(start)}/".startswith(root)]
    if seen.site.include or not own or not (found := _wider_folder(min(own, key=len), start, seen)):
        return None
    folder, links = found
    # Whoever names a folder means it, unless next to nothing is there. A page stands for the manual around it.
    names_a_page = min(own, key=len) != path_of(start).rstrip("/") + "/" and len(seen.site.start_urls) == 1
    is_part = (
        names_a_page and not editions.names_a_manual(min(own, key=len)) and (folder != "/" or links >= seen.records)
    )
    if not (is_part or links >= FAR_MORE * seen.records or (seen.records <= FEW_RECORDS and links > seen.records)):
        return None
    if folder == "/":
        text = (
            f"{seen.tally}; {links:,} links lead to the rest of {host}, outside the start folder: crawl the whole host"
        )
        return Advice(kind=Kind.FOLDER, text=text, option="scope", value=Reach.HOST.value)
    text = f"{seen.tally}; {links:,} links lead to {folder}, outside the start folder: crawl all of that folder"
    return Advice(kind=Kind.FOLDER, text=text, option="further_folders", value=[folder])


def _wider_folder(root: str, start: str, seen: Evidence) -> tuple[str, int] | None:
    """The highest folder that adds pages, short of another edition, and of the whole host if a manual lies below."""
    host, edition = urls.split(start).authority, editions.of(start)[:2]
    refused = _pages(seen.refused.get(Reason.OUTSIDE_FOLDER, []))
    paths = [path_of(url) for url in refused if urls.split(url).authority == host and editions.of(url)[:2] == edition]
    found, in_manual = None, editions.names_a_manual(root)
    for folder in folders_of(root)[1:]:
        if folder == "/" and in_manual and found:
            break
        if (links := count_under(folder, paths)) >= (found[1] if found else 0) + 2:
            found = folder, links
        in_manual |= editions.names_a_manual(folder)
    if found and found[0] == "/":  # a front page that only points to one part of its site
        section, links = Counter(folders_of(path)[-2:][0] for path in paths).most_common(1)[0]
        return (section, links) if links >= 0.8 * len(paths) else found
    return found


def _host(seen: Evidence) -> Advice | None:
    by_host = defaultdict(list)
    for url in _pages(seen.refused.get(Reason.OTHER_HOST, [])):
        if platforms.for_url(url) is platforms.GENERAL and not _ELSEWHERE.search(urls.host(url)):
            by_host[urls.split(url).authority].append(url)
    host, links = max(by_host.items(), key=lambda item: (len(item[1]), item[0]), default=("", []))
    total = len(seen.requested) + sum(map(len, by_host.values())) + len(seen.refused.get(Reason.OUTSIDE_FOLDER, ()))
    is_related = f".{host}".endswith("." + urls.host(seen.starts[0]).removeprefix("www."))
    if len(links) < 3 or 2 * len(links) <= total:
        return None
    if not (seen.records <= FEW_RECORDS or is_related or len(links) >= FAR_MORE * len(seen.requested)):
        return None
    evidence = f"{seen.tally}; {len(links):,} of {total:,} links lead to {host}"
    paths = [path_of(url) for url in links]
    folder = next(one for one in folders_of(paths[0]) if count_under(one, paths) == len(paths))
    entrances = [url for url in links if folder_of(path_of(url)) == folder]
    if folder == "/" or is_related or not entrances:
        return Advice(kind=Kind.HOST, text=f"{evidence}: crawl that host too", option="further_hosts", value=[host])
    entrance = min(entrances, key=lambda url: (len(url), url))  # the host may be shared, as those of project pages are
    return Advice(kind=Kind.HOST, text=f"{evidence}{folder}: start there too", option="start_urls", value=[entrance])


def _page_limit(seen: Evidence) -> Advice | None:
    limit = seen.site.max_pages
    if not (seen.listed_past_limit or seen.unread_listings) or limit >= MOST_PAGES:
        return None
    needed = (limit + seen.listed_past_limit) * (1.1 + seen.unread_listings)
    step = 10 ** max(0, len(str(int(needed))) - 2)
    cut = [counted(seen.listed_past_limit, "listed page")] * bool(seen.listed_past_limit)
    cut += [counted(seen.unread_listings, "sitemap")] * bool(seen.unread_listings)
    text = f"{seen.tally}; the page limit of {limit:,} cut off {' and '.join(cut)}: raise it"
    return Advice(
        kind=Kind.PAGE_LIMIT, text=text, option="max_pages", value=min(MOST_PAGES, math.ceil(needed / step) * step)
    )


def _scans(seen: Evidence) -> Advice | None:
    if not seen.scans:
        return None
    files = "1 PDF file is a scan" if seen.scans == 1 else f"{seen.scans:,} PDF files are scans"
    return Advice(kind=Kind.SCANS, text=f"{seen.tally}; {files} without text: turn on OCR", option="ocr", value=True)


def _editions(seen: Evidence) -> Advice | None:
    named = [editions.of(url) for url in seen.requested]
    start, parts, patterns = editions.of(seen.starts[0]), [], []
    for at, (noun, preference) in enumerate([("version", editions.newness), ("language", _ease)]):
        stems = defaultdict(set)
        for edition in named:
            stems[edition[at]].add(edition.stem)
        copies = _copies(stems)
        if len(copies) > 1:
            kept = start[at] if start[at] and start[at] in copies else max(copies, key=preference)
            others = sorted(name for name in copies if name and name != kept)
            if others:
                parts.append(f"{len(copies)} {noun}s ({_some([name or 'the default' for name in sorted(copies)])})")
                patterns.append((kept or f"the default {noun}", f"[/=]({'|'.join(map(re.escape, others))})(/|&|$)"))
    excluded = Patterns(pattern for _, pattern in patterns)
    if not patterns or any(map(excluded.match, seen.starts)):
        return None
    share = f"{sum(map(excluded.match, seen.requested)):,} of {len(seen.requested):,} requests"
    text = (
        f"The site holds {' and '.join(parts)}: keep to {' and '.join(kept for kept, _ in patterns)}, and save {share}"
    )
    return Advice(kind=Kind.EDITIONS, text=text, option="exclude", value=[pattern for _, pattern in patterns])


def _copies(stems: dict[str, set[str]]) -> list[str]:
    """The editions that have most of their pages in common with others."""
    editions_of = Counter(stem for of_one in stems.values() for stem in of_one)
    shared = {name: sum(editions_of[stem] > 1 for stem in of_one) for name, of_one in stems.items()}
    return [
        name for name, count in shared.items() if count >= SHARED_PAGES and (not name or 2 * count >= len(stems[name]))
    ]


def _ease(language: str) -> tuple[bool, bool, str]:
    return not language, language.lower().startswith("en"), language


def _barren(seen: Evidence) -> Advice | None:
    if seen.fruitful is None or not seen.records:
        return None
    taken = Counter(pattern for url in seen.requested for pattern in _shapes(url))
    for pattern, count in sorted(taken.items(), key=lambda item: (-item[1], len(item[0]), item[0]))[:20]:
        if count < MANY_REQUESTS or 2 * count <= len(seen.requested):
            break
        if not any(map(Patterns([pattern]).match, [*seen.starts, *seen.fruitful])):
            example = next(filter(Patterns([pattern]).match, seen.requested))
            evidence = f"{count:,} of {len(seen.requested):,} requests went to URLs like {example[:200]}"
            return Advice(
                kind=Kind.BARREN,
                text=f"{evidence}, and gave no records: exclude them",
                option="exclude",
                value=[pattern],
            )
    return None


def _shapes(url: str) -> set[str]:
    """Patterns that match it: for its folders, for what lies below them, and for its parameters."""
    _, _, path, query = urls.split(url)
    shapes = set()
    for name in [name for name in path.split("/")[1:-1] if name and not name.isdecimal()][:4]:
        below = url.partition(f"/{name}/")[2]
        endings = {"": True, ".": bool(below), ".+/.": "/" in below[1:-1]}
        shapes |= {f"/{re.escape(name)}/{ending}" for ending, matches in endings.items() if matches}
    return shapes | {f"[?&]{re.escape(pair.partition('=')[0])}=" for pair in query.split("&")[:10] if "=" in pair}


def _pages(links: list[str]) -> list[str]:
    return [url for url in links if not Wanted().refuses_ending(url)]


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 6 else f"{', '.join(names[:5])} and {len(names) - 5} more"


RULES: list[Callable[[Evidence], Advice | None]] = [_rendering, _folder, _host, _editions, _scans, _barren, _page_limit]
