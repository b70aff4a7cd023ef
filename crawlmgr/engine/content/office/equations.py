"""Office's equations (OMML) as TeX."""

import re
from typing import Any

from crawlmgr.engine.content.office.packages import attribute, local_name

_LAYOUTS = {
    "f": (r"\frac{%s}{%s}", "num", "den"),
    "sSup": ("%s^{%s}", "e", "sup"),
    "sSub": ("%s_{%s}", "e", "sub"),
    "sSubSup": ("%s_{%s}^{%s}", "e", "sub", "sup"),
    "sPre": ("{}_{%s}^{%s}%s", "sub", "sup", "e"),
    "limLow": ("%s_{%s}", "e", "lim"),
    "limUpp": ("%s^{%s}", "e", "lim"),
    "func": ("%s{%s}", "fName", "e"),
    "borderBox": (r"\boxed{%s}", "e"),
}
_OPERATORS = dict(
    zip(
        "∑∏∐∫∬∭∮⋃⋂⋁⋀",
        ["sum", "prod", "coprod", "int", "iint", "iiint", "oint", "bigcup", "bigcap", "bigvee", "bigwedge"],
        strict=True,
    )
)
_ACCENTS = dict(
    zip(
        "\u0302\u0303\u0304\u0305\u0307\u0308\u20d7\u030c",
        ["hat", "tilde", "bar", "bar", "dot", "ddot", "vec", "check"],
        strict=True,
    )
)
_FUNCTION = re.compile(r"(arc)?(sin|cos|tan)|(sin|cos|tan)h|cot|sec|csc|ln|log|exp|lim|min|max|det")
_SPECIAL = str.maketrans({**{sign: f"\\{sign}" for sign in "{}$%#_"}, "\\": r"\backslash ", "&": "", "\u2061": ""})


def tex(element: Any) -> str:
    name = local_name(element)

    def part(child: str) -> str:
        return tex(found) if (found := element.find(f"{{*}}{child}")) is not None else ""

    def option(key: str, default: str) -> str:
        return attribute(element.find(f"{{*}}{name}Pr/{{*}}{key}"), "val", default)

    match name:
        case "t":
            text = str(element.text or "")
            return f"\\{text} " if _FUNCTION.fullmatch(text) else text.translate(_SPECIAL)
        case "f" if option("type", "") == "noBar":
            return rf"{{{part('num')} \atop {part('den')}}}"
        case "rad":
            return rf"\sqrt{f'[{degree}]' if (degree := part('deg')) else ''}{{{part('e')}}}"
        case "nary":
            sign = option("chr", "∫")
            limits = "".join(f"{mark}{{{text}}}" for mark, text in (("_", part("sub")), ("^", part("sup"))) if text)
            return (f"\\{_OPERATORS[sign]}" if sign in _OPERATORS else sign) + f"{limits} {part('e')}"
        case "d":
            inside = option("sepChr", "|").join(map(tex, element.iterfind("{*}e")))
            return option("begChr", "(").translate(_SPECIAL) + inside + option("endChr", ")").translate(_SPECIAL)
        case "acc":
            return f"\\{_ACCENTS.get(option('chr', ''), 'hat')}{{{part('e')}}}"
        case "bar":
            return rf"\{'over' if option('pos', 'bot') == 'top' else 'under'}line{{{part('e')}}}"
        case "m" | "eqArr":
            rows = element.iterfind("{*}mr") if name == "m" else element.iterfind("{*}e")
            lines = (" & ".join(map(tex, row.iterfind("{*}e"))) if name == "m" else tex(row) for row in rows)
            return r"\begin{matrix}" + r" \\ ".join(lines) + r"\end{matrix}"
    if name in _LAYOUTS:
        layout, *children = _LAYOUTS[name]
        return layout % tuple(map(part, children))
    return "".join(tex(child) for child in element if not local_name(child).endswith("Pr"))
