"""The URL schemes that can be crawled: one line for each, which names its module in `net.protocols`."""

from crawlmgr.engine.plugins import Table

PROTOCOLS = Table(
    "protocols",
    {
        "http": "crawlmgr.engine.net.protocols.http:Http",
        "https": "crawlmgr.engine.net.protocols.http:Http",
        "ftp": "crawlmgr.engine.net.protocols.ftp:Ftp",
    },
    "a class with `send` and `close`",
    lambda plugin: callable(plugin) and hasattr(plugin, "send") and hasattr(plugin, "close"),
)
