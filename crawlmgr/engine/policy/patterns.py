"""Users' patterns, on RE2: no pattern can take more than linear time."""

from collections.abc import Iterable

import re2


class Patterns:
    def __init__(self, patterns: Iterable[str] = ()) -> None:
        options = re2.Options()
        options.log_errors = False
        self._compiled = []
        for pattern in patterns:
            try:
                self._compiled.append(re2.compile(pattern, options))
            except (re2.error, UnicodeError) as error:
                cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
                raise ValueError(f"{pattern!r} is not a valid RE2 pattern: {cause}") from None

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def match(self, text: str) -> bool:
        """Whether any of the patterns is found anywhere in the text."""
        return any(pattern.search(text) for pattern in self._compiled)
