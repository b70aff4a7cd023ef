"""The analytics stage, queries and the link graph."""

from crawlmgr.config.environment import number
from crawlmgr.engine.limits import MEBIBYTE

ANALYTICS_DAYS = min(number("ANALYTICS_DAYS", 365), 36_500)
MONGODB_CONNECT_SECONDS = number("MONGODB_CONNECT_SECONDS", 3)

QUERY_SECONDS = number("QUERY_SECONDS", 20)
QUERY_ROWS = max(1, int(number("QUERY_ROWS", 10_000)))
QUERY_BYTES = int(number("QUERY_MB", 512) * MEBIBYTE)
QUERY_SCAN_BYTES = int(number("QUERY_SCAN_MB", 4096) * MEBIBYTE)
