"""Formulas as TeX between dollar signs."""

from selectolax.lexbor import LexborNode

# MathML layout elements and their TeX. Any other element is the run of its children.
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "msup": "%s^{%s}",
    "msub": "%s_{%s}",
    "msubsup": "%s_{%s}^{%s}",
    "munder": "%s_{%s}",
    "mover": "%s^{%s}",
    "munderover": "%s_{%s}^{%s}",
}
_MAX_DEPTH = 30


def formula(node: LexborNode) -> str:
    """The formula in a <math> or a MathJax <script>; empty for any other script."""
    attributes = node.attributes
    if node.tag == "script":
        kind = attributes.get("type") or ""
        return _delimited(node.text(), "display" in kind) if kind.startswith("math/tex") else ""
    source = node.css_first('annotation[encoding="application/x-tex"]')
    tex = source.text() if source else attributes.get("alttext") or _tex(node, 0)
    return _delimited(tex, attributes.get("display") == "block")


def _delimited(tex: str, is_display: bool) -> str:
    dollars = "$$" if is_display else "$"
    return f"{dollars}{tex.strip()}{dollars}" if tex.strip() else ""


def _tex(node: LexborNode, depth: int) -> str:
    children = [child for child in node.iter() if child.is_element_node]
    if not children or depth == _MAX_DEPTH:
        return node.text().strip()
    parts = tuple(_tex(child, depth + 1) for child in children if not (child.tag or "").startswith("annotation"))
    layout = _LAYOUTS.get(node.tag or "")
    if layout and layout.count("%s") == len(parts):
        return layout % parts
    if node.tag == "mroot" and len(parts) == 2:
        return rf"\sqrt[{parts[1]}]{{{parts[0]}}}"
    return rf"\sqrt{{{''.join(parts)}}}" if node.tag == "msqrt" else "".join(parts)
