"""A block's marked text as inline Markdown. Crawled text is escaped only where it would otherwise become markup."""

import re

from crawlmgr.engine.extractors.native import outline as marks
from crawlmgr.engine.extractors.native.outline import FENCE

_SUSPECT = re.compile(r"[*_`<\]&\\~]")
# A backslash before a bracket or a brace stays as it is: that is nearly always TeX, which a second one would break.
_ALWAYS = re.compile(r"`|<(?=[A-Za-z/!?][^<>]*>)|(?<=\])\(|&(?=#?\w{1,32};)|\\(?=[-!-'*-/:-@\\^-`|~]| ?\Z)|~(?=~)")
_SIGN_OF_ALWAYS = re.compile(r"[`<\]&\\~]")  # much quicker to look for
# A star or an underscore starts emphasis only before text, and an underscore never inside a word.
_STARS = re.compile(r"(?<![\s*])\*+|(?<!\*)\*+(?![\s*])")
_OPENING_UNDERSCORES = re.compile(r"(?<!\w)_+(?=[^\s_])")
_CLOSING_STAR = re.compile(r"\*(?<![\s*]\*)")
_CLOSING_UNDERSCORE = re.compile(r"_(?<![\s_]_)_*(?!\w)")
_LINE_START = re.compile(
    r"\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+*](?: |$)|[-=_*:| ]*$|\[[^\]]*(?:\]:|$)|<(?:[A-Za-z/]+(?: |$)|[!?]))"
)
_BACKTICKS = re.compile(r"`+")


def inline(text: str) -> str:
    """Line breaks come out as newlines."""
    if FENCE not in text:
        return _escape(text, _live_delimiters(text)) if _SUSPECT.search(text) else text
    pieces = text.split(FENCE)
    if (simple := _with_only_code(pieces)) is not None:
        return simple
    delimiters = _live_delimiters(text)
    pieces.append("")
    out = [_escape(pieces[0], delimiters)]
    opened: list[tuple[str, int]] = []  # an opening delimiter, and where its content starts in `out`
    for at in range(1, len(pieces) - 1, 2):
        kind, detail, following = pieces[at][0], pieces[at][1:], pieces[at + 1]
        if kind == marks.CODE:
            # Two code spans that touch would read as one with backticks inside.
            out.append(" " * (len(out) > 1 and not out[-1] and out[-2].endswith("`")) + code_span(following))
            continue
        if kind == marks.LITERAL:
            out.append(following)
            continue
        if kind == marks.LINE_BREAK:
            out.append("\n")
        elif kind == marks.IMAGE:
            target, _, alternative = detail.partition(" ")
            out.append(f"![{_escape_brackets(_escape(alternative.strip(), delimiters))}]({target})")
        elif kind == marks.OPEN:
            opened.append((detail, len(out)))
        elif kind == marks.CLOSE and opened and opened[-1][0] == ("[" if detail[0] == "]" else detail):
            if not following and pieces[at + 2] == marks.OPEN + detail:
                pieces[at + 2] = marks.END  # one emphasis ends where the next begins
            else:
                opener, start = opened.pop()
                before = out[start - 1] or (out[start - 2] if start > 1 else "")
                out[start:] = [_wrap("".join(out[start:]), opener, detail, before[-1:], following[:1])]
        out.append(_escape(following, delimiters) if _SUSPECT.search(following) else following)
    text = "".join(out)
    if "\n" not in text and "  " not in text:
        return text.strip()
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _with_only_code(pieces: list[str]) -> str | None:
    """Most marked text of a manual is plain words round inline code, which need no escapes."""
    kinds, codes = pieces[1::2], pieces[2::4]
    if (
        kinds != [marks.CODE, marks.END] * len(codes)
        or not all(pieces[4:-1:4])
        or _SUSPECT.search(" ".join(pieces[::4]))
    ):
        return None
    if (
        not all(codes)
        or "`" in (joined := FENCE.join(["", *codes, ""]))
        or f" {FENCE}" in joined
        or f"{FENCE} " in joined
    ):
        return None
    return "`".join(pieces[::2]).strip()


def escape_line_start(line: str) -> str:
    """Keep a line of a paragraph from reading as a heading, a list item, a quote or a rule."""
    if not line[0].isalpha() and (match := _LINE_START.match(line)):
        return f"{match[0]}\\{line[match.end() :]}"
    return line


def code_span(code: str) -> str:
    core = code.strip()
    if not core:
        return code
    if core is code and "`" not in core:
        return f"`{core}`"
    before, after = " " * code.startswith(" "), " " * code.endswith(" ")
    if "`" not in core:
        return f"{before}`{core}`{after}"
    ticks = backticks_around(core, 1)
    return f"{before}{ticks} {core} {ticks}{after}"


def backticks_around(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(code))])


def _wrap(content: str, opener: str, closer: str, before: str, after: str) -> str:
    core = content.strip()
    if not core:
        return content
    lead, trail = content[: len(content) - len(content.lstrip())], content[len(content.rstrip()) :]
    if opener == "[":
        core = core.replace("\n", " ")
        if core.count("[") != core.count("]") and "`" not in core:
            core = _escape_brackets(core)
        lead = lead or " " * (before == "!")  # "![" would start an image
    elif opener == "~~":  # which must show, wherever it stands
        lead = lead or " " * before.isalnum()
        trail = trail or " " * (after.isalnum() or after in ("$", "€", "£"))
    elif (not lead and before.isalnum()) or (not trail and after.isalnum()) or not any(map(str.isalnum, core)):
        return content  # stars inside a word would split it, and around punctuation they may stay stars
    return f"{lead}{opener}{core}{closer}{trail}"


def _live_delimiters(text: str) -> list[re.Pattern[str]]:
    """Stars and underscores need escapes only in a block where something could close the emphasis that they open."""
    live = []
    if text.count("*") > 1 and _CLOSING_STAR.search(text):
        live.append(_STARS)
    if "_" in text and _CLOSING_UNDERSCORE.search(text):
        live.append(_OPENING_UNDERSCORES)
    return live


def _escape(text: str, delimiters: list[re.Pattern[str]]) -> str:
    if not _SUSPECT.search(text):
        return text
    if _SIGN_OF_ALWAYS.search(text):
        text = _ALWAYS.sub(r"\\\g<0>", text)
    for pattern in delimiters:
        text = pattern.sub(_escape_each, text)
    return text


def _escape_each(run: re.Match[str]) -> str:
    return f"\\{run[0][0]}" * len(run[0])


def _escape_brackets(text: str) -> str:
    return text.replace("[", r"\[").replace("]", r"\]")
