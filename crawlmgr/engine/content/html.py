"""HTML pages."""

from dataclasses import replace

from crawlmgr.engine import urls
from crawlmgr.engine.discovery import links, scripted
from crawlmgr.engine.documents import INLINE_RSL, Document, ExtractionSettings, Scan
from crawlmgr.engine.dom import completing, directives, encoding, false_pages, licences, media
from crawlmgr.engine.dom.hints import Hint
from crawlmgr.engine.dom.markup import Markup, base_of, parse
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

STUB_CHARACTERS = 300  # a page with a refresh and no more text than this only forwards its reader
SMALL_PAGE_LINES = 400

_LICENSED = Hint(INLINE_RSL)
_ALWAYS_FALSE = (Reason.BOT_CHALLENGE, Reason.EMPTY_SHELL)


def scan(reply: Reply) -> Scan:
    markup = markup_of(reply)
    found = links.find(markup, lambda: encoding.encoding_of(reply.body, reply.content_type))
    follow = not directives.of(reply.header_values("x-robots-tag"), metas_of(markup)).nofollow
    lines = _visible_lines(markup)
    if sum(map(len, lines)) <= STUB_CHARACTERS:
        moved_to = found.refresh if found.refresh_is_plain else None
        if not moved_to and "location" in markup.html and not reply.header("x-crawler-rendered"):
            moved_to = _forwarded_by_script(markup_of(reply), found)  # parsed again, as its scripts are gone by now
        if moved_to:
            return Scan(found.pages if follow else [], moved_to=moved_to)
    return Scan(found.pages, found.listings, lines=lines) if follow else Scan(lines=lines)


def extract(reply: Reply, settings: ExtractionSettings) -> list[Document]:
    from crawlmgr.engine import extractors

    markup = markup_of(reply)
    metas = metas_of(markup)
    if markup.has(_LICENSED):
        metas += [(INLINE_RSL, one.text()) for one in markup.rare("script") if one.attrs.get("type") == INLINE_RSL]
    rules = settings.rules.parsed() if settings.rules else None
    if settings.refuse_false_pages:
        # Error pages and challenges are often marked noindex too, and theirs is the more useful reason.
        reason = false_pages.check(markup)
        reason = reason if settings.detect_false_pages or reason in _ALWAYS_FALSE else None
        if reason and not (reason is Reason.EMPTY_SHELL and rules and rules.fields):  # a shell may carry its data
            raise PageError(reason)
        if directives.of([], metas).noindex:
            raise PageError(Reason.NOINDEX)
    licence = licences.in_markup(markup, metas)  # first, as the extractor may change the tree
    if rules and rules.languages != {"json"}:
        from crawlmgr.engine.extractors.by_rules import in_html

        return [replace(one, license=licence, metas=metas) for one in in_html.documents(markup, rules, settings)]
    images, videos = media.of_page(markup)
    return [replace(extractors.extract(markup, settings), license=licence, metas=metas, images=images, videos=videos)]


def markup_of(reply: Reply) -> Markup:
    markup = parse(encoding.decode(reply.body, reply.content_type), reply.url)
    completing.complete(markup)
    return markup


def metas_of(markup: Markup) -> list[tuple[str, str]]:
    metas = (meta.attributes for meta in markup.rare("meta", "name"))
    return [(meta["name"] or "", meta["content"] or "") for meta in metas if "content" in meta]


def _forwarded_by_script(markup: Markup, found: links.Links) -> str | None:
    """Each place that the scripts may lead to is added to the links."""
    references, is_plain = scripted.forwarding(markup)
    resolved = filter(None, (urls.resolve(reference, base_of(markup)) for reference in references))
    targets = [url for url in resolved if urls.key(url) != urls.key(urls.without_route(markup.url))]
    found.pages += [url for url in targets if url not in found.pages]
    return targets[0] if targets and is_plain else None


def _visible_lines(markup: Markup) -> list[str]:
    tree = markup.tree
    for unseen in reversed(markup.tagged("script", "style", "template", "svg")):
        unseen.decompose(recursive=False)
    text = tree.root.text(separator="\n", skip_empty=True) if tree.root else ""
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    if len(lines) <= SMALL_PAGE_LINES:
        # Bare numbers count as counters, except in a table that is no calendar or pager: there they are its data.
        cells = (cell.text(deep=False).strip() for cell in tree.css("td"))
        figures = [cell for cell in cells if len(cell) < 12 and cell.isdecimal() and int(cell) > 53]
        if len(figures) > 2:
            lines.append("figures " + ".0 ".join([*figures, ""]))
    return lines
