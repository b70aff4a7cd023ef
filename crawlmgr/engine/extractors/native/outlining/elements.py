"""What each HTML element means to a reader of text."""

import re
from functools import lru_cache

# Plain numbers, because an enum member costs a look-up and the walk tests these for every element.
SKIPPED, INLINE, LINK, EMPHASIS, BOX, PRE, INLINE_CODE, BREAK, IMAGE, MATHS, SCRIPT, BUTTON, INPUT = range(13)

_TAGS = {
    SKIPPED: "-comment -doctype head title meta link style template svg canvas iframe object embed video audio source "
    "track map select datalist textarea progress meter wbr rt rp col colgroup noframes noembed",
    INLINE: "span abbr acronym bdi bdo big cite data dfn font ins label mark nobr output picture q rb ruby "
    "small time u var",
    LINK: "a",
    EMPHASIS: "b strong i em del s strike",
    BOX: "html body address article aside blockquote caption center dd details dialog dir div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav noscript ol p search "
    "section table tbody td tfoot th thead tr ul",
    PRE: "pre listing xmp plaintext",
    INLINE_CODE: "code kbd samp tt",
    BREAK: "br",
    IMAGE: "img",
    MATHS: "math script",
    SCRIPT: "sup sub",
    INPUT: "input",
    BUTTON: "button summary",
}
ROLES: dict[str | None, int] = {tag: role for role, tags in _TAGS.items() for tag in tags.split()}
HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}

_DECORATIONS = frozenset(
    {"headerlink", "hash-link", "heading-link", "mw-editsection", "viewcode-link", "viewcode-back"}
    | {"lineno", "linenos", "linenodiv", "copybtn", "copy-btn", "copy-button", "copy-code-button", "code-copy-button"}
    | {"ttc", "footnote-backref", "reversefootnote", "data-footnote-backref", "footnote-back", "mw-cite-backlink"}
    | {"katex-html", "MathJax_Preview", "MathJax_Display", "MathJax_SVG", "MathJax_CHTML"}
    | {"material-icons", "material-icons-outlined", "material-symbols-outlined", "material-symbols-rounded"}
    | {"sr-only", "show-for-sr", "screen-reader-text", "screen-reader-only", "visually-hidden", "visuallyhidden"}
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)


@lru_cache(maxsize=4096)
def is_decoration(classes: str) -> bool:
    """Whether these classes mark a permalink, an icon's name, a copy button or a second rendering of a formula."""
    return not _DECORATIONS.isdisjoint(classes.split())


def is_hidden(attributes: dict[str, str | None]) -> bool:
    return "hidden" in attributes or ("style" in attributes and bool(_HIDING_STYLE.search(attributes["style"] or "")))
