"""Profiles and posts in the JSON-LD of a LinkedIn page."""

import re
from dataclasses import replace
from typing import Any

from crawlmgr.engine import urls
from crawlmgr.engine.content import html
from crawlmgr.engine.documents import Document, ExtractionSettings
from crawlmgr.engine.dom import directives
from crawlmgr.engine.dom.jsonld import Item, as_list, read_items, text_of, types_of
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.platforms.linkedin.members import Profile, Stint, post
from crawlmgr.engine.replies import Reply

_POSTS = frozenset({"SocialMediaPosting", "DiscussionForumPosting"})
_MASKED = re.compile(r"[\W_]*\*{2}[\W_]*")


def documents(reply: Reply, settings: ExtractionSettings) -> list[Document]:
    markup = html.markup_of(reply)
    items, metas = read_items(markup), html.metas_of(markup)
    is_profile = urls.split(reply.url).path.startswith("/in/")  # elsewhere, a Person is only an author
    found = [_profile(item) for item in items if is_profile and "Person" in types_of(item)][:1]
    for item in (item for item in items if _POSTS.intersection(types_of(item))):
        if text := _shown(item, "articleBody") or _shown(item, "text"):
            link = _shown(item, "url") or _shown(item, "@id") or ("" if found else reply.url)
            found.append(post(text, _shown(item, "author"), _shown(item, "datePublished"), link))
    if found and settings.refuse_false_pages and directives.of([], metas).noindex:
        raise PageError(Reason.NOINDEX)
    return [replace(document, metas=metas) for document in found]


def _profile(person: Item) -> Document:
    return Profile(
        name=_shown(person, "name"),
        headline=_shown(person, "jobTitle"),
        summary=re.sub(r"<br\s*/?>", "\n", _shown(person, "description")),
        location=next((_shown(address, "addressLocality") for address in _things(person.get("address"))), ""),
        positions=list(map(_stint, _things(person.get("worksFor")))),
        education=list(map(_stint, _things(person.get("alumniOf")))),
    ).document()


def _stint(organisation: Item) -> Stint:
    role = next(iter(_things(organisation.get("member"))), {})
    start, end = (str(role[key]) if isinstance(role.get(key), int | str) else "" for key in ("startDate", "endDate"))
    return Stint(_shown(role, "roleName"), _shown(organisation, "name"), start, end, _shown(role, "description"))


def _things(value: Any) -> list[Item]:
    return [thing for thing in as_list(value) if isinstance(thing, dict)]


def _shown(item: Item, key: str) -> str:
    """Without the values that LinkedIn hides from visitors behind asterisks."""
    return "; ".join(value for value in text_of(item, key).split("; ") if not _MASKED.fullmatch(value))
