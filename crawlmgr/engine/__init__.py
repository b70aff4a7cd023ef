"""The crawling itself. As a library it needs no Django: `read(urls)` gives their records."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crawlmgr.engine.library.client import ApiError, Client
    from crawlmgr.engine.library.pages import chunk, extract_bytes
    from crawlmgr.engine.library.reader import Reader, Reading, Record, aread, read
    from crawlmgr.engine.outcomes import PageError

__all__ = ["ApiError", "Client", "PageError", "Reader", "Reading", "Record", "aread", "chunk", "extract_bytes", "read"]

_MODULES = {
    **dict.fromkeys(["ApiError", "Client"], "client"),
    **dict.fromkeys(["PageError", "chunk", "extract_bytes"], "pages"),
}


def __getattr__(name: str) -> Any:
    """Every command imports this package, and few need the library."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.library.{_MODULES.get(name, 'reader')}"), name)
