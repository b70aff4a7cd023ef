"""Whether a page may hold some rare construct. One pass over the markup answers for all of them.

Looking for each by itself, in the text or the tree, would together cost a tenth of extraction.
"""

import functools
from typing import Any

import re2

_patterns: list[bytes] = []


class Hint:
    """Declare it at the top of a module. A page has it if its markup holds any of the texts."""

    def __init__(self, *texts: str, any_case: bool = False) -> None:
        self.number = len(_patterns)
        _patterns.append(b"(?i)" * any_case + b"|".join(re2.escape(text.encode()) for text in texts))


def found_in(utf8: bytes) -> dict[int, bool]:
    """For each hint that has been declared so far."""
    matched = _compiled(count := len(_patterns)).Match(utf8) or ()
    return dict.fromkeys(range(count), False) | dict.fromkeys(matched, True)


@functools.cache
def _compiled(count: int) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    together = re2.Set.SearchSet(options)
    for pattern in _patterns[:count]:
        together.Add(pattern)
    together.Compile()
    return together
