"""CSS, XPath, JSON-LD and JSON selectors, checked when they are parsed."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import cssselect
import jmespath
from lxml import etree

from crawlmgr.engine.dom.jsonld import as_list, types_of

MAX_LENGTH = 2000
MARKUP_LANGUAGES = ("css", "xpath")

_LANGUAGE = re.compile(r"(css|xpath|json-?ld|json):(?!:)\s*", re.IGNORECASE)
_LOOKS_LIKE_XPATH = re.compile(r"\(*(\.{0,2}/|@)")
_STRING = re.compile(r"\"[^\"]*\"|'[^']*'")
_CALL = re.compile(r"(?<![\w-])([a-zA-Z][\w-]*)\s*\(")
_STEP = re.compile(r"[\w@:-]+")
_XPATH_CALLS = frozenset(
    """and boolean ceiling comment concat contains count div false floor id lang last local-name mod name namespace-uri
    node normalize-space not number or position processing-instruction round starts-with string string-length substring
    substring-after substring-before sum text translate true""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Context:
    """What selectors start from: a whole page, or one item of it."""

    element: Any = None
    things: Any = ()  # of JSON-LD
    data: Any = None  # of JSON
    is_xml: bool = False
    graph: Any = ()  # for an item, all the things of its page


@dataclass(frozen=True)
class Selector:
    text: str
    language: str
    select: Callable[[Context], list[Any]]
    gives_elements: bool = False


def parse_selector(text: str) -> Selector:
    text = text.strip()
    named = _LANGUAGE.match(text)
    language = named[1].lower().replace("-", "") if named else "xpath" if _LOOKS_LIKE_XPATH.match(text) else "css"
    expression = text[named.end() :] if named else text
    if not 0 < len(expression) <= MAX_LENGTH:
        raise ValueError(f"a selector has 1 to {MAX_LENGTH:,} characters")
    label, build = _LANGUAGES[language]
    try:
        return Selector(text, language, *build(expression))
    except (cssselect.SelectorError, etree.XPathError, ValueError, RecursionError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise ValueError(f"{expression[:80]!r} is not valid {label}: {cause}") from None


Built = tuple[Callable[[Context], list[Any]], bool]


def _css(expression: str) -> Built:
    """With Scrapy's `::attr(name)` and `::text`."""
    parsed = cssselect.parse(expression)

    def compiled(translator: cssselect.GenericTranslator) -> etree.XPath:
        return _compile(" | ".join(translator.selector_to_xpath(one) + _ending(one.pseudo_element) for one in parsed))

    for_html, for_xml = compiled(cssselect.HTMLTranslator()), compiled(cssselect.GenericTranslator())
    gives_elements = not any(one.pseudo_element for one in parsed)
    return lambda context: _evaluate(for_xml if context.is_xml else for_html, context), gives_elements


def _ending(pseudo: Any) -> str:
    if pseudo in (None, "text"):
        return "/text()[normalize-space()]" if pseudo else ""
    if getattr(pseudo, "name", "") == "attr" and len(pseudo.arguments) == 1:
        return f"/@*[name() = {cssselect.GenericTranslator.xpath_literal(pseudo.arguments[0].value)}]"
    raise ValueError("the only pseudo-elements are ::text and ::attr(name)")


def _xpath(expression: str) -> Built:
    """lxml notices a bad call only when a page leads it there, so each is also tried alone."""
    bare = _STRING.sub(lambda string: "'" * len(string[0]), expression)
    calls = list(_CALL.finditer(bare))
    if unknown := [call[1] for call in calls if call[1] not in _XPATH_CALLS]:
        raise ValueError(f"XPath 1.0 has no function {unknown[0]}()")
    if "$" in bare or re.search(r"\w:[\w*]", bare):
        raise ValueError("variables and namespace prefixes are not available; use an element's local name")
    xpath = _compile(expression)
    for call in calls:
        depths = accumulate((character == "(") - (character == ")") for character in bare[call.end() :])
        end = next((place for place, depth in enumerate(depths, call.end() + 1) if depth < 0), len(bare))
        if call[1] not in ("and", "or", "div", "mod"):
            _compile(f"self::*[{expression[call.start() : end]}]")
    return lambda context: _evaluate(xpath, context), False


def _compile(expression: str) -> etree.XPath:
    xpath = etree.XPath(expression, regexp=False, smart_strings=False)  # Python's patterns can take forever
    xpath(etree.Element("html"))
    return xpath


def _evaluate(xpath: etree.XPath, context: Context) -> list[Any]:
    found = [] if context.element is None else xpath(context.element)
    return found if isinstance(found, list) else [found]


def _jsonld(expression: str) -> Built:
    """`Product.offers.price`. A capital marks a type, a number picks from a list, and other lists are walked whole."""
    steps = expression.split(".")
    if not all(map(_STEP.fullmatch, steps)):
        raise ValueError("write a type and its properties, such as Product.offers.price")

    def select(context: Context) -> list[Any]:
        found = list(context.things)
        for step in steps:
            things = [thing for thing in found if isinstance(thing, dict)]
            if step.isdecimal():
                found = found[int(step) : int(step) + 1]
            elif step[0].isupper():
                found = [thing for thing in things if step in types_of(thing)]
            else:
                found = [_resolved(value, context) for thing in things for value in _flat(thing.get(step))]
        return found

    return select, False


def _resolved(value: Any, context: Context) -> Any:
    """In a `@graph`, things refer to each other by id."""
    if isinstance(value, dict) and value.keys() == {"@id"}:
        return next((thing for thing in context.graph or context.things if thing.get("@id") == value["@id"]), value)
    return value


def _json(expression: str) -> Built:
    path = jmespath.compile(expression)
    _check_calls(path.parsed)

    def select(context: Context) -> list[Any]:
        try:
            return list(_flat(path.search(context.data)))
        except (jmespath.exceptions.JMESPathTypeError, TypeError):  # it compares text with numbers unchecked
            return []

    return select, False


def _check_calls(node: Any) -> None:
    """jmespath, too, notices a bad call only when it gets there."""
    if not isinstance(node, dict):  # the numbers of a slice
        return
    if node["type"] == "slice" and node["children"][2] == 0:
        raise ValueError("a slice's step cannot be 0")
    if node["type"] == "function_expression":
        # A wrong type depends on the page, while an unknown function or a missing argument does not.
        with suppress(jmespath.exceptions.JMESPathTypeError):
            jmespath.functions.Functions().call_function(node["value"], [None] * len(node["children"]))
    for child in node["children"]:
        _check_calls(child)


def _flat(value: Any) -> Iterator[Any]:
    return (one for one in as_list(value) if one is not None)


_LANGUAGES = {
    "css": ("CSS", _css),
    "xpath": ("XPath", _xpath),
    "jsonld": ("JSON-LD", _jsonld),
    "json": ("JMESPath", _json),
}
