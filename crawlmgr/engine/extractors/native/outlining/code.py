"""The exact text and the language of a code listing."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

from crawlmgr.engine.extractors.native.outlining.elements import is_decoration

# Markup that the parser's own text() would get wrong: lines made of elements, and things that are no code.
_SIGNS_OF_LAYOUT = re.compile(r"<(?:br|button|div|p[> ]|li|tr|script|style|svg)")
_SIGNS_IN_CLASSES = ('line"', "line-", "lineno", '"line ', '"ln', "copyb", "copy-")
_SIGNS_IN_ATTRIBUTES = ("data-line", "popup", "tooltip", " hidden", "-hidden", "user-select", "select-none")
_SIGNS = (*_SIGNS_IN_CLASSES, *_SIGNS_IN_ATTRIBUTES)
_LINES = frozenset({"div", "p", "li", "tr"})
_NO_CODE = frozenset({"button", "script", "style", "svg", "-comment"})
_LINE_CLASS = re.compile(r"(?:^|[\s-])line(?:\s|$)")
_GUTTER_CLASS = re.compile(
    r"(?:^|\s)(?:ln|lnt|gutter|select-none|[\w-]*(?:line-?num(?:ber)?|blob-num|ln-numbers))(?:\s|$)"
)
_POP_UP = re.compile(r"pop-?(?:up|over)-(?:co|bo)|tooltip-?(?:text|co|bo)|(?:^|\s)(?:pop-?up|popover)(?:\s|$)")
_UNSELECTABLE = re.compile(r"user-select:\s*none|display:\s*none")
_HOLDS_CODE = re.compile(
    r"(?:^|[\s_-])(?:fragment|code|codeblock|highlight|listing|syntax\w*|cm-content|view-lines|sourcecode)(?:$|[\s_-])",
    re.IGNORECASE,
)
_PREFORMATTED = re.compile(r"white-?space(?::\s*|-)pre(?!-line)")
_MERMAID = re.compile(r"(?:^|\s)mermaid(?:\s|$)")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|^highlight |brush:\s*|sourceCode )([\w+#-]{1,24})"
)
_LANGUAGE_NAME = re.compile(r"[\w+#-]{1,24}")
_NO_LANGUAGE = frozenset(
    {
        "default",
        "none",
        "text",
        "plain",
        "plaintext",
        "auto",
        "undefined",
        "wrapper",
        "container",
        "highlight",
        "notranslate",
    }
)


def listing_text(node: LexborNode) -> str:
    html = node.html or ""
    has_layout = _SIGNS_OF_LAYOUT.search(html) or any(sign in html for sign in _SIGNS)
    text = _walk(node) if has_layout else node.text()
    text = text.replace("\xa0", " ").replace("\r", "").rstrip()
    indented_start = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    return text[indented_start:]


def listing_language(node: LexborNode) -> str:
    """Highlighters name the language on the listing, on its <code>, or on a wrapper, which may hold a table."""
    holders, most = [node.first_child, node], 4
    while len(holders) < most and (last := holders[-1]):
        holders.append(last.parent)
        most = 8 if last.tag == "td" or (last.parent and last.parent.tag == "td") else most
    for holder in holders:
        if holder is None or not holder.is_element_node:
            continue
        attributes = holder.attributes
        if _MERMAID.search(attributes.get("class") or ""):
            return "mermaid"
        named = _LANGUAGE.search(attributes.get("class") or "")
        name = (attributes.get("data-language") or attributes.get("data-lang") or (named[1] if named else "")).lower()
        if _LANGUAGE_NAME.fullmatch(name) and name not in _NO_LANGUAGE:
            return name
    return ""


def is_gutter(node: LexborNode, text: str) -> bool:
    """Whether a listing is only the line numbers of the one beside it."""
    if (
        not text.lstrip()[:1].isdecimal()
        or not all(map(str.isdecimal, numbers := text.split()))
        or len(numbers[-1]) > 6
    ):
        return False
    if len(numbers[0]) > 6 or int(numbers[-1]) - int(numbers[0]) != len(numbers) - 1:
        return False
    holder: LexborNode | None = node
    for _ in range(3):
        beside = holder.next if holder else None
        beside = beside.next if beside is not None and beside.is_text_node else beside
        if holder and beside and beside.is_element_node and beside.css_first("pre, code"):
            return (
                holder.tag == "td"
                or "gutter" in (holder.html or "")[:200]
                or (len(numbers) > 1 and len(beside.text().strip().splitlines()) == len(numbers))
            )
        holder = holder.parent if holder else None
    return False


def may_hold_code(names: str) -> bool:
    """By its classes or its style."""
    return bool(_HOLDS_CODE.search(names) or _MERMAID.search(names) or _PREFORMATTED.search(names))


def is_listing(node: LexborNode, names: str) -> bool:
    """For a box that `may_hold_code`: whether it is a listing itself, and not one's wrapper."""
    return _looks_like_listing(node, names) and not node.css_first("pre, p, h1, h2, h3, h4, svg")


def _looks_like_listing(node: LexborNode, names: str) -> bool:
    if ("mermaid" in names and _MERMAID.search(names)) or ("mono" in names.lower() and _PREFORMATTED.search(names)):
        return True
    if node.tag == "table":
        return bool(node.css_first("td[data-line-number], td.blob-code, td.gutter, td.code .line"))
    first = next((child for child in node.iter() if child.is_element_node), None)
    return bool(
        first
        and first.tag == "div"
        and _HOLDS_CODE.search(names)
        and _LINE_CLASS.search(first.attributes.get("class") or "")
    )


def _walk(root: LexborNode) -> str:
    parts: list[str] = []
    line_ended = False  # by an element, so that a newline which follows it is the same line end
    stack: list[tuple[LexborNode, bool]] = []
    node = root.first_child
    while node is not None or stack:
        if node is None:
            node, is_line = stack.pop()
            if is_line and parts and not parts[-1].endswith("\n"):
                parts.append("\n")
                line_ended = True
        elif (text := node.text_content) is not None or (tag := node.tag) == "br":
            text = "\n" if text is None else text
            if text := text.removeprefix("\n") if line_ended else text:
                parts.append(text)
            line_ended = False
        elif (starts_line := _role(node, tag)) is not None:
            if tag in _LINES and parts and not parts[-1].endswith("\n"):
                parts.append("\n")
            line_ended = line_ended and not starts_line
            stack.append((node, starts_line))
            node = node.first_child
            continue
        node = node.next
    return "".join(parts)


def _role(node: LexborNode, tag: str | None) -> bool | None:
    """Whether it is a line, or None for what is no code."""
    attributes = node.attributes if node.is_element_node else {}
    is_line = _is_line(tag, attributes.get("class"))
    if is_line is None or len(attributes) == ("class" in attributes):
        return is_line
    is_unseen = "hidden" in attributes or attributes.get("aria-hidden") == "true" or attributes.get("role") == "tooltip"
    if is_unseen or (_UNSELECTABLE.search(attributes.get("style") or "") and node.text().strip()):
        return None
    return is_line or (tag == "span" and "data-line" in attributes)


@lru_cache(maxsize=1024)
def _is_line(tag: str | None, classes: str | None) -> bool | None:
    """None for what is no code."""
    classes = classes or ""
    if (
        not tag
        or tag in _NO_CODE
        or is_decoration(classes)
        or _POP_UP.search(classes[:200])
        or (tag != "code" and _GUTTER_CLASS.search(classes[:200]))
    ):
        return None
    return tag in _LINES or bool(_LINE_CLASS.search(classes))
