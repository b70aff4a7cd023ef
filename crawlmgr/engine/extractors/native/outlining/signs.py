"""Small things in a line that would change its meaning, or lose it, as plain text."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

Attributes = dict[str, str | None]

_LONGEST_SCRIPT = 24
_EXPONENT = re.compile(r"[-+−]?(?:\d{1,4}(?:\.\d+)?|[^\W\d_])")
_NO_EXPONENT = re.compile(r"st|nd|rd|th|e|er|re|ème|o|a|º|ª|tm|sm|\W+|\[.*\]|\(\w{1,3}\)", re.IGNORECASE)
_NOTE_LABEL = re.compile(r"\d{1,3}|[a-z]|[ivx]{1,5}|[*†‡§]{1,3}")
_NOTE_CLASS = re.compile(r"foot-?note|noteref|\bfn(?:ref)?\b", re.IGNORECASE)
_PRICE = re.compile(r"[$€£] ?\d[\d,]*$")
_LOWERED = str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋")
_FORMULA_NAME = re.compile(r"latex|\bmath|\btex\b|formula|equation|\beqn|codecogs", re.IGNORECASE)
_TEX = re.compile(r"\\(?:frac|sum|int|sqrt|alpha|beta|lambda|math[a-z]+|left|cdot|[lg]eq?)(?![a-z])|[_^]\{|^\$.+\$$")
_TEX_DELIMITERS = re.compile(r"^(?:\$+|\\[(\[])\s*|\s*(?:\$+|\\[)\]])$")
_STRUCK = re.compile(
    r"line-through|strike(?:through|d)?\b|\b(?:old|was|original)[-_]?price|price[-_]+(?:old|was)\b", re.IGNORECASE
)
_APART = re.compile(r"(?:^|[\s_-])(?:badge|pill|chip|tag|label|(?:inline-)?block|(?:inline-)?flex|grid)(?:\s|$)")
_ROW = re.compile(r"(?:^|[\s:])(?:d-)?(?:inline-)?(?:flex|grid)(?:[\s;]|$)")
_ICON = re.compile(
    r"(?:fa|bi|icon|glyphicon|mdi|ti|lucide)-(?:circle-)?(?:(check|ok|tick|yes)|times|x|xmark|close|cross|no)\b"
)


def raised(node: LexborNode, before: str) -> str | None:
    """A superscript as text, or None if it reads well as it is. Without a mark, 10⁶ would be 106, and 48¹ 481."""
    text = " ".join(node.text().split())
    if not 0 < len(text) <= _LONGEST_SCRIPT:
        return None
    link = node.css_first("a[href*='#']") or (node.parent if node.parent and node.parent.tag == "a" else None)
    is_note = link or _NOTE_CLASS.search(node.attributes.get("class") or "") or (before[-1:] in '.,;:!?”"' and before)
    if is_note and _NOTE_LABEL.fullmatch(text):
        return f"[^{text}]"
    return None if link else raised_text(text, before)


def raised_text(text: str, before: str) -> str | None:
    if (
        len(text) > _LONGEST_SCRIPT
        or not before[-1:].strip()
        or (_NO_EXPONENT.fullmatch(text) and (len(text) > 1 or not before[-1:].isalpha() or not text.isalpha()))
    ):
        return None
    if len(text) == 2 and text.isdecimal() and _PRICE.search(before):
        return f".{text}"
    return f"^{text}" if _EXPONENT.fullmatch(text) else f"^({text})"


def lowered(node: LexborNode, before: str) -> str | None:
    return lowered_text(" ".join(node.text().split()), before)


def lowered_text(text: str, before: str) -> str | None:
    if not (0 < len(text) <= _LONGEST_SCRIPT and before[-1:].strip()):
        return None
    if not text.strip("0123456789+-−"):
        return text.translate(_LOWERED)
    return f"_{text}" if len(text) == 1 else f"_{{{text}}}"


def is_note_mark(attributes: Attributes) -> bool:
    """Of a link to a place on its page."""
    return (
        attributes.get("role") == "doc-noteref"
        or "data-footnote-ref" in attributes
        or _names_note(attributes.get("class"))
    )


@lru_cache(maxsize=1024)
def _names_note(classes: str | None) -> bool:
    return bool(classes and _NOTE_CLASS.search(classes) and not re.search("back|reverse", classes))


def note_mark(node: LexborNode) -> str | None:
    return f"[^{text}]" if _NOTE_LABEL.fullmatch(text := node.text().strip().strip("[]")) else None


def pictured(attributes: Attributes) -> str:
    """A formula or an emoji that is shown as an image. It is empty for any other image."""
    alt = " ".join((attributes.get("alt") or "").split())
    if not alt or len(alt) > 2000 or attributes.get("aria-hidden") == "true":  # as beside Wikipedia's MathML
        return ""
    classes = attributes.get("class") or ""
    if "emoji" in classes and len(alt) <= 8 and not alt.isascii():
        return alt
    is_named = _FORMULA_NAME.search(classes) or (
        "?" in (source := attributes.get("src") or "") and _FORMULA_NAME.search(source[:100])
    )
    if "mwe-math" in classes or not (is_named or _TEX.search(alt)):
        return ""
    dollars = "$$" if alt.startswith(("\\[", "$$")) else "$"
    return f"{dollars}{_TEX_DELIMITERS.sub('', alt)}{dollars}"


def task_box(node: LexborNode, attributes: Attributes) -> str:
    """The state of an item of a task list. A box that the reader can tick belongs to a form."""
    if attributes.get("type") != "checkbox":
        return ""
    names = " ".join(one.attributes.get("class") or "" for one in (node, node.parent) if one)
    return ("[x] " if "checked" in attributes else "[ ] ") if "disabled" in attributes or "task" in names else ""


@lru_cache(maxsize=4096)
def is_struck(names: str) -> bool:
    """By its classes or its style."""
    return bool(_STRUCK.search(names))


def stand_apart(one: LexborNode, other: LexborNode) -> bool:
    """Whether two touching elements are laid out as boxes, and not as parts of a word."""
    if any(_is_box(node.attributes.get("class"), node.attributes.get("style")) for node in (one, other)):
        return True
    row = other.parent.attributes if other.parent else {}
    return _is_row(row.get("class"), row.get("style"))


@lru_cache(maxsize=4096)
def _is_box(classes: str | None, style: str | None) -> bool:
    return bool(_APART.search(classes or "") or re.search(r"display:\s*(?:inline-)?(?:block|flex)|margin", style or ""))


@lru_cache(maxsize=4096)
def _is_row(classes: str | None, style: str | None) -> bool:
    return bool(_ROW.search(f"{classes} {style}"))


def spoken(cell: LexborNode) -> str:
    """What a screen reader says of a cell that shows only an icon."""
    for node in [cell, *cell.css("*")[:12]]:
        get = node.attributes.get
        own = (
            node.text()
            if node.tag == "title" or "sr-" in (get("class") or "") or "hidden" in (get("class") or "")
            else ""
        )
        if words := " ".join((get("aria-label") or get("alt") or own or get("title") or "").split()):
            return words[:80]
        if get("type") == "checkbox":
            return "[x]" if "checked" in node.attrs else "[ ]"
    icons = (_ICON.search(node.attributes.get("class") or "") for node in cell.css("[class]")[:12])
    return next(("✓" if icon[1] else "✗" for icon in icons if icon), "")


def anchor_of(heading: LexborNode) -> str:
    """The id of a heading that has none of its own: that of an element in it, or of an empty one just before it."""
    inner = heading.css_first("[id]:not(button), a[name]")
    if inner is None:
        inner = heading.prev
        if inner is not None and inner.is_text_node and not (inner.text_content or "").strip():
            inner = inner.prev
        if inner is None or inner.tag not in ("a", "span") or inner.text(strip=True):
            return ""
    return inner.attributes.get("id") or inner.attributes.get("name") or ""
