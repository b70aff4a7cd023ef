"""Applies rules to a parsed page of any type: one document for the page, or one for each item."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lxml import etree

from crawlmgr.engine import urls
from crawlmgr.engine.documents import Document
from crawlmgr.engine.extractors import nested_lists
from crawlmgr.engine.fields import values
from crawlmgr.engine.fields.rules import Rule, Rules
from crawlmgr.engine.fields.selectors import Context
from crawlmgr.engine.outcomes import PageError, Reason

MAX_ITEMS = 10_000


def remove(rules: Rules, page: Context) -> None:
    unwanted = [found for selector in rules.removals for found in selector.select(page) if etree.iselement(found)]
    for element in unwanted:
        element.clear(keep_tail=True)
        element.tag = "removed"
    if unwanted:
        etree.strip_elements(page.element, "removed", with_tail=False)


def documents(
    rules: Rules, page: Context, about: Document, locale: values.Locale, write: Callable[[list[Any]], Document]
) -> list[Document]:
    """`about` has the page's metadata and its usual text. `write` gives the text and media of some elements."""
    if rules.item is None:
        document = _with_text(about, rules.content.select(page), write) if rules.content else about
        if rules.content and not rules.fields and not document.text.strip():
            raise PageError(Reason.NO_TEXT, f"nothing matches {rules.content.text}")
        return [_with_fields(document, rules, page, locale)]
    found = rules.item.select(page)
    if not found:
        raise PageError(Reason.NO_ITEMS, f"nothing matches {rules.item.text}")
    if len(found) > MAX_ITEMS:
        raise PageError(Reason.TOO_LARGE, f"{len(found):,} items; the limit is {MAX_ITEMS:,}")
    return [_item(rules, page, about, locale, write, item) for item in found]


def _item(
    rules: Rules,
    page: Context,
    about: Document,
    locale: values.Locale,
    write: Callable[[list[Any]], Document],
    item: Any,
) -> Document:
    if etree.iselement(item):
        context = replace(page, element=item)
    else:
        context = replace(page, things=[item] if isinstance(item, dict) else [], data=item, graph=page.things)
    document = _with_text(about, rules.content.select(context) if rules.content else [item], write)
    document = _with_fields(document, rules, context, locale)
    key = [document.fields[rule.name] for rule in rules.fields if rule.is_key]
    name = next((value for field in ("title", "name") if isinstance(value := document.fields.get(field), str)), "")
    # Without a key, an item is known by all that it says, which holds when items change places.
    return replace(document, item=urls.digest(*key or [document.fields, document.text]), title=name or about.title)


def _with_text(about: Document, found: list[Any], write: Callable[[list[Any]], Document]) -> Document:
    elements = {one: None for one in found if etree.iselement(one)}
    outermost = [element for element in elements if not any(above in elements for above in element.iterancestors())]
    written = write(outermost) if outermost else Document("")
    others = [nested_lists.write(one) for one in found if not etree.iselement(one)]
    text = "\n\n".join(filter(None, [written.text, *others]))
    return replace(about, text=text, images=written.images, videos=written.videos)


def _with_fields(document: Document, rules: Rules, context: Context, locale: values.Locale) -> Document:
    fields, faults = {}, []
    for rule in rules.fields:
        fields[rule.name], fault = _value(rule, context, locale)
        faults += [fault] if fault and rule.is_required else []
    return replace(document, fields=fields, invalid=", ".join(faults))


def _value(rule: Rule, context: Context, locale: values.Locale) -> tuple[Any, str]:
    found = rule.selector.select(context)
    readable = (value for one in found if (value := values.TYPES[rule.type](one, locale)) is not None)
    value = list(readable) if rule.is_list else next(readable, None)
    if value not in (None, []):
        return value, ""
    has_text = any(values.text(one, locale) for one in found)
    return value, f"{rule.name} is {f'not a {rule.type}' if has_text else 'missing'}"
