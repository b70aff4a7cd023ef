"""From some pages of a site to its template.

Each page has a *core*: the stretch from its first to its last block of confident text that no other page has. What the
pages have in one place is then summed, and judged by where it lies against their cores.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from enum import IntEnum

from crawlmgr.engine.documents import Template
from crawlmgr.engine.extractors.native.template.applying import corrected
from crawlmgr.engine.extractors.native.template.sightings import Seen, Sighting

FEWEST_PAGES = 3
SAME_PAGE = 0.6  # of its kept text that a page shares with another, as with a second version of it
CONFIDENT = 0.6  # a chance
NEAR_THE_BEST = 0.75  # of the page's best chance, which confident text must also reach
DOUBTFUL = 0.55  # a mean chance, below which a box outside the cores is a margin
WORTH_HAVING = 0.1  # of the pages, whose text a template must change
LONGEST_NOTICE = 500  # bytes
SHOWN = 40


class Zone(IntEnum):
    BEFORE = 0
    LEAD = 1  # from the headline to the core
    CORE = 2
    AFTER = 3


@dataclass
class Learnt:
    template: Template = field(default_factory=Template)
    left_out: list[tuple[str, int]] = field(default_factory=list)  # texts, and on how many pages
    usual: list[int] = field(default_factory=list)  # places that most pages have, by which a redesign is told
    pages: int = 0


@dataclass
class _Sums:
    """Of the blocks in one place, weighted by their size."""

    pages: set[int] = field(default_factory=set)
    size: float = 0
    repeated: float = 0
    shared: float = 0  # with any other page, as a list of headlines is for a while
    inside: float = 0  # the smallest box round the headline and the core
    linked: float = 0
    chance: float = 0
    kept: float = 0
    in_prose: float = 0
    titles: float = 0
    sheltered: bool = False
    zones: list[float] = field(default_factory=lambda: [0.0] * len(Zone))

    def add(self, other: "_Sums") -> None:
        self.pages |= other.pages
        self.sheltered |= other.sheltered
        self.zones = [ours + theirs for ours, theirs in zip(self.zones, other.zones, strict=True)]
        for name in ("size", "repeated", "shared", "inside", "linked", "chance", "kept", "in_prose", "titles"):
            setattr(self, name, getattr(self, name) + getattr(other, name))


def learn(sightings: list[Sighting]) -> Learnt:
    """The same pages in the same order give the same template."""
    pages = _distinct(sightings)
    seen_on = Counter(place for page in pages for place in set(page.places))
    usual = sorted(place for place, count in seen_on.items() if count > 0.6 * len(pages))[:64]
    if len(pages) < FEWEST_PAGES:
        return Learnt(usual=usual, pages=len(pages))
    template = _Survey(pages).template()
    changes = [_changes(template, page) for page in pages]
    if not _is_worth_having(pages, changes):
        template, changes = Template(), []
    left_out = Counter(text for changed in changes for text in {block.start for block in changed if block.is_kept})
    shown = sorted(left_out.items(), key=lambda item: (-item[1], item[0]))[:SHOWN]
    return Learnt(replace(template, language=_language(pages)), shown, usual, len(pages))


def still_fits(usual: list[int], sightings: list[Sighting]) -> bool:
    return 2 * sum(len(set(page.places).intersection(usual)) for page in sightings) >= len(usual) * len(sightings)


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    """Copies of one page would make its content look like furniture."""
    pages: list[tuple[Sighting, set[int]]] = []
    for page in sightings:
        weights = {block.line: block.size * block.chance**2 for block in page.blocks if block.is_kept}
        shared = (
            sum(weights[line] for line in lines.intersection(weights))
            for other, lines in pages
            if other.title == page.title
        )
        if weights and max(shared, default=0) <= SAME_PAGE * sum(weights.values()):
            pages.append((page, set(weights)))
    return [page for page, _ in pages]


def _changes(template: Template, page: Sighting) -> list[Seen]:
    blocks, keep = [(block.box, block.line) for block in page.blocks], [block.is_kept for block in page.blocks]
    now = corrected(template, page.parents, page.places, blocks, keep)
    return [block for block, is_kept in zip(page.blocks, now, strict=True) if is_kept != block.is_kept]


def _is_worth_having(pages: list[Sighting], changes: list[list[Seen]]) -> bool:
    """A remark that one section of a manual repeats is more likely content, and a template costs time."""
    changed, size = sum(map(bool, changes)), sum(block.size for blocks in changes for block in blocks)
    is_much = size >= 0.01 * sum(block.size for page in pages for block in page.blocks if block.is_kept)
    return changed >= max(2, (WORTH_HAVING if is_much else 0.5) * len(pages))


def _language(pages: list[Sighting]) -> str:
    """Only if it would settle a doubt: most pages agree, and some that declare none do not."""
    language, count = Counter(page.language for page in pages).most_common(1)[0]
    doubts = sum(page.language != language and not page.declares_language for page in pages)
    return language if count >= 0.7 * len(pages) and doubts >= 2 else ""


class _Survey:
    def __init__(self, pages: list[Sighting]) -> None:
        self.pages = pages
        self.counts = Counter(line for page in pages for line in {block.line for block in page.blocks})
        wordings = Counter(line for line, _ in {(block.line, block.start) for page in pages for block in page.blocks})
        self.numbered = {line for line, count in wordings.items() if 2 * count > self.counts[line] > 1}
        self.often = max(FEWEST_PAGES, len(pages) / 4)
        self.own: dict[int, _Sums] = defaultdict(_Sums)  # of the blocks that lie right in a place
        self.parents: dict[int, int] = {}  # in the order of depth on some page, so a parent precedes its children
        self.edges: Counter[int] = Counter()  # on how many pages a line is furniture at the rim of the text
        for number, page in enumerate(pages):
            self._add(number, page)
        self.whole: dict[int, _Sums] = defaultdict(_Sums)  # with all that lies further in
        for place in reversed(self.parents):
            self.whole[place].add(self.own[place])
            self.whole[self.parents[place]].add(self.whole[place])

    def template(self) -> Template:
        body = {place for place, sums in self.own.items() if self._is_body(sums)}
        leads = {place for place, sums in self.own.items() if self._is_lead(sums)} if body else set()
        holders = {above for place in body | leads for above in self._above(place)}
        free = {place: self.whole[place] for place in self.parents if place not in holders}
        furniture = {place for place, sums in free.items() if self._is_furniture(sums)}
        margins = {place for place, sums in free.items() if body and self._is_margin(sums)} - furniture
        lines = [line for line, count in self.edges.items() if count >= max(self.often, 0.8 * self.counts[line])]
        outer = furniture | margins  # only the outermost need be named
        return Template(
            furniture=tuple(sorted(place for place in furniture if self.parents[place] not in furniture)),
            margins=tuple(sorted(place for place in margins if self.parents[place] not in outer)),
            lines=tuple(sorted(lines)),
            body=tuple(sorted(body)),
            leads=tuple(sorted(leads)),
        )

    def _add(self, number: int, page: Sighting) -> None:
        for place, parent in zip(page.places[1:], page.parents[1:], strict=True):
            self.parents.setdefault(place, page.places[parent])
        repeated = [self.counts[block.line] >= self.often for block in page.blocks]
        zones = self._zones(page, [self.counts[block.line] > 1 for block in page.blocks])
        inside = _in_article(page, zones)
        flow = {page.places[block.box] for block, zone in zip(page.blocks, zones, strict=True) if zone is Zone.CORE}
        for block, is_repeated, zone, is_inside in zip(page.blocks, repeated, zones, inside, strict=True):
            sums, size = self.own[page.places[block.box]], block.size
            sums.pages.add(number)
            sums.size += size
            sums.repeated += size * is_repeated
            sums.shared += size * (self.counts[block.line] > 1)
            sums.inside += size * is_inside
            sums.linked += size * block.linked
            sums.chance += size * block.chance
            sums.kept += size * block.is_kept
            sums.in_prose += size * page.is_prose
            sums.titles += size * self._is_headline(block)
            sums.sheltered |= block.is_sheltered
            sums.zones[zone] += size
        rim = [
            (block, is_inside)
            for block, is_repeated, zone, is_inside in zip(page.blocks, repeated, zones, inside, strict=True)
            if is_repeated and zone is not Zone.CORE and _may_go(block, page, page.places[block.box] in flow)
        ]
        # What reads as a part of the article goes only if it is short and on most pages: guides may share steps.
        like_text = {block for block, is_inside in rim if is_inside and block.chance >= CONFIDENT}
        is_much = sum(block.size for block in like_text) > LONGEST_NOTICE
        staying = {block for block in like_text if is_much or 2 * self.counts[block.line] < len(self.pages)}
        # A sentence that differs from page to page by its numbers says something of each.
        staying |= {
            block for block, is_inside in rim if is_inside and block.line in self.numbered and _is_sentence(block)
        }
        self.edges.update({block.line for block, _ in rim if block not in staying})

    def _zones(self, page: Sighting, repeated: list[bool]) -> list[Zone]:
        own = [(at, block) for at, block in enumerate(page.blocks) if block.is_kept and not repeated[at]]
        prose = [(at, block) for at, block in own if block.linked < 0.5]
        best = max((block.chance for _, block in prose if block.size > 80), default=0)
        least = min(best, max(CONFIDENT, NEAR_THE_BEST * best))
        core = [at for at, block in prose if block.chance >= least] if page.is_prose else [at for at, _ in own]
        if not core:
            return [Zone.AFTER] * len(page.blocks)
        titles = [
            at for at, block in enumerate(page.blocks[: core[0]]) if self._is_headline(block) and core[0] - at <= 25
        ]
        headline = max(titles, key=lambda at: (page.blocks[at].level > 0, at), default=core[0])
        sizes = headline, core[0] - headline, core[-1] + 1 - core[0], len(page.blocks) - core[-1] - 1
        return [zone for zone, size in zip(Zone, sizes, strict=True) for _ in range(size)]

    def _is_headline(self, block: Seen) -> bool:
        """A page's declared title may be worded otherwise."""
        return block.is_title or (block.level == 1 and self.counts[block.line] == 1 and not block.linked)

    def _above(self, place: int) -> list[int]:
        found = [place]
        while found[-1] in self.parents and len(found) <= len(self.parents):
            found.append(self.parents[found[-1]])
        return found

    def _is_own_text(self, sums: _Sums) -> bool:
        is_usual = len(sums.pages) >= self.often and sums.in_prose > 0.7 * sums.size
        return is_usual and sums.repeated < 0.2 * sums.size and sums.linked < 0.3 * sums.size

    def _is_body(self, sums: _Sums) -> bool:
        is_long = sums.size > 300 * len(sums.pages)
        return self._is_own_text(sums) and is_long and min(sums.zones[Zone.CORE], sums.kept) > 0.8 * sums.size

    def _is_lead(self, sums: _Sums) -> bool:
        """A headline, or a sentence below it."""
        is_placed = sums.zones[Zone.LEAD] + sums.zones[Zone.CORE] > 0.7 * sums.size
        is_summary = sums.size > 100 * len(sums.pages) and sums.chance > 0.05 * sums.size and sums.zones[Zone.LEAD]
        return self._is_own_text(sums) and is_placed and bool(sums.titles > 0.6 * sums.size or is_summary)

    def _is_furniture(self, sums: _Sums) -> bool:
        """The same links on page after page, outside the text."""
        is_apart = sums.size and not sums.sheltered and sums.zones[Zone.CORE] <= 0.1 * sums.size
        is_menu = sums.repeated > 0.8 * sums.size and sums.linked > 0.5 * sums.size
        return bool(is_apart) and is_menu and len(sums.pages) >= self.often and sums.chance < DOUBTFUL * sums.size

    def _is_margin(self, sums: _Sums) -> bool:
        """Beside the text of articles: other headlines, comments, bylines."""
        size = sums.size
        if sums.sheltered or len(sums.pages) < 2 or sums.in_prose <= 0.9 * size:
            return False
        if sums.titles > 0.9 * size and sums.kept > 0.9 * size and not sums.linked:
            return False
        is_doubtful = sums.chance < DOUBTFUL * size
        if sums.zones[Zone.CORE] > 0.3 * size:  # as teasers between the paragraphs are
            return is_doubtful and sums.linked > 0.8 * size and 2 * len(sums.pages) >= len(self.pages)
        return is_doubtful or sums.linked > 0.6 * size or (sums.shared > 0.5 * size and sums.inside < 0.3 * size)


def _in_article(page: Sighting, zones: list[Zone]) -> list[bool]:
    """For each block, whether it lies in the smallest box that holds the headline and the core."""
    boxes = [block.box for block, zone in zip(page.blocks, zones, strict=True) if zone in (Zone.LEAD, Zone.CORE)]
    first, last = (boxes[0], boxes[-1]) if boxes else (0, 0)
    first = page.parents[first] if first == last else first
    while first != last:  # a box's number is higher than its parent's
        first, last = min(first, last), page.parents[max(first, last)]
    within = [not first]
    for box, parent in enumerate(page.parents[1:], 1):
        within.append(box == first or within[parent])
    return [within[block.box] for block in page.blocks]


def _is_sentence(block: Seen) -> bool:
    return block.is_kept and block.linked < 0.5 and (block.size > 120 or block.start.endswith((".", "!", "?", "。")))


def _may_go(block: Seen, page: Sighting, is_in_flow: bool) -> bool:
    """For a repeated block outside the core. In a manual, it must be unlike the text and doubtful too."""
    if block.is_sheltered or block.is_title:
        return False
    return page.is_prose or (not is_in_flow and not block.level and block.size < 200 and block.chance < DOUBTFUL)
