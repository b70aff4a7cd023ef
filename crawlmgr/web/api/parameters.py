"""A query parameter that a route does not know is accepted, but its answer warns of it."""

import difflib
from collections.abc import Iterable

from rest_framework.request import Request


def note(request: Request, names: Iterable[str]) -> None:
    """Whatever reads the query says which names it knows."""
    vars(request).setdefault("known_parameters", set()).update(names)


def warnings(request: Request) -> list[str]:
    known = sorted(vars(request).get("known_parameters", ()))
    found = []
    for name in [name for name in request.query_params if name not in known][:10]:
        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"This route takes {', '.join(known) or 'none'}."
        found.append(f"The parameter {name[:60]!a} is unknown, and was ignored. {hint}")
    return found
