"""The exact text and the language of a code listing."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

from crawlmgr.engine.extractors.native.outlining.elements import is_decoration

# Markup that the parser's own text() would get wrong: lines made of elements, and things that are no code.
_SIGNS_OF_LAYOUT = re.compile(r"<(?:br|button|div|p[> ]|li|tr|script|style|svg)")
_SIGNS_IN_CLASSES = ('line"', "line-", "lineno", '"line ', '"ln', "copyb", "copy-")
_LINES = frozenset({"div", "p", "li", "tr"})
_NO_CODE = frozenset({"button", "script", "style", "svg", "-comment"})
_LINE_CLASS = re.compile(r"(?:^|[\s-])line(?:\s|$)")
_GUTTER_CLASS = re.compile(r"(?:^|\s)(?:ln|lnt|gutter|[\w-]*line-?number)(?:\s|$)")
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush:\s*|sourceCode )([\w+#-]{1,24})")
_LANGUAGE_NAME = re.compile(r"[\w+#-]{1,24}")
_NO_LANGUAGE = frozenset({"default", "none", "text", "plain", "plaintext", "auto", "undefined", "wrapper", "container"})


def listing_text(node: LexborNode) -> str:
    html = node.html or ""
    has_layout = _SIGNS_OF_LAYOUT.search(html) or any(sign in html for sign in _SIGNS_IN_CLASSES)
    text = _walk(node) if has_layout else node.text()
    text = text.replace("\xa0", " ").replace("\r", "").rstrip()
    indented_start = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    return text[indented_start:]


def listing_language(node: LexborNode) -> str:
    """Highlighters name the language on the listing, on its <code>, or on one of two wrappers."""
    wrapper = node.parent
    for holder in (node.first_child, node, wrapper, wrapper and wrapper.parent):
        if holder is None or not holder.is_element_node:
            continue
        attributes = holder.attributes
        named = _LANGUAGE.search(attributes.get("class") or "")
        name = (attributes.get("data-language") or attributes.get("data-lang") or (named[1] if named else "")).lower()
        if _LANGUAGE_NAME.fullmatch(name) and name not in _NO_LANGUAGE:
            return name
    return ""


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
        elif (starts_line := _is_line(tag, node.attributes.get("class"))) is not None:
            if tag in _LINES and parts and not parts[-1].endswith("\n"):
                parts.append("\n")
            line_ended = line_ended and not starts_line
            stack.append((node, starts_line))
            node = node.first_child
            continue
        node = node.next
    return "".join(parts)


@lru_cache(maxsize=1024)
def _is_line(tag: str | None, classes: str | None) -> bool | None:
    """None for what is no code."""
    classes = classes or ""
    if not tag or tag in _NO_CODE or is_decoration(classes) or (tag != "code" and _GUTTER_CLASS.search(classes[:200])):
        return None
    return tag in _LINES or bool(_LINE_CLASS.search(classes))
