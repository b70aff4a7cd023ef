"""The words that differ within the changed lines of a unified diff."""

import re
from difflib import SequenceMatcher
from itertools import groupby

MAX_COMPARISONS = 5_000_000  # of one word with another, for a whole diff; later lines stay unmarked
LEAST_LIKENESS = 0.4  # below it, a passage is simply new

_TOKEN = re.compile(r"\n|[\u3040-\u9fff]|\w+|[^\S\n]+|.")


def marked(lines: list[str]) -> list[list[str]]:
    """Each line split so that every second piece is a change."""
    found, budget = list[list[str]](), MAX_COMPARISONS
    for is_change, group in groupby(lines, lambda line: line[0] in "+-"):
        block = list(group)
        old, new = (_TOKEN.findall("\n".join(line[1:] for line in block if line[0] == sign)) for sign in "-+")
        if is_change and old and new and len(old) * len(new) <= budget:
            budget -= len(old) * len(new)
            matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
            if matcher.ratio() >= LEAST_LIKENESS:
                same = matcher.get_matching_blocks()
                found += _split("-", old, {at for one in same for at in range(one.a, one.a + one.size)})
                found += _split("+", new, {at for one in same for at in range(one.b, one.b + one.size)})
                continue
        found += [[line] for line in block]
    return found


def _split(sign: str, tokens: list[str], same: set[int]) -> list[list[str]]:
    lines = [[sign]]
    for at, token in enumerate(tokens):
        if token == "\n":
            lines.append([sign])
        elif (at in same) == bool(len(lines[-1]) % 2):
            lines[-1][-1] += token
        else:
            lines[-1].append(token)
    return lines
