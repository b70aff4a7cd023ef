"""The crawling itself. As a library it needs no Django: `read(urls)` gives their records."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crawlmgr.engine.library.reader import Reader, Reading, Record, aread, read

__all__ = ["Reader", "Reading", "Record", "aread", "read"]


def __getattr__(name: str) -> Any:
    """Every command imports this package, and few need the reader."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from crawlmgr.engine.library import reader

    return getattr(reader, name)
