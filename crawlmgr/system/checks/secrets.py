"""Whether this machine's secret key opens the sites' secrets."""

from collections.abc import Iterator

from crawlmgr.system.checks.findings import DATABASE_ADVICE, Check, Finding, State
from crawlmgr.web.formatting import counted
from sites import secrets
from sites.models import Site
from sites.options import OPTIONS

NAMED = 5


def unreadable() -> Finding | None:
    names = [option.name for option in OPTIONS if option.secret]
    rows = Site.objects.exclude(**dict.fromkeys(names, "")).order_by("slug").values_list("slug", *names)
    slugs = [slug for slug, *values in rows.iterator(100) if not all(map(_opens, values))]
    if not slugs:
        return None
    named = ", ".join(slugs[:NAMED]) + ", …" * (len(slugs) > NAMED)
    detail = f"this SECRET_KEY does not open those of {counted(len(slugs), 'site')}: {named}"
    return Finding("secrets", State.WARNING, detail, "Set the key that they were saved under, or give them again.")


def _opens(sealed: str) -> bool:
    try:
        secrets.reveal(sealed)
    except secrets.Unreadable:
        return False
    return True


def _secrets() -> Iterator[Finding]:
    yield unreadable() or Finding("secrets", State.OK, "none is unreadable")


CHECKS = [Check("secrets", _secrets, DATABASE_ADVICE, needs=frozenset({"database"}))]
