"""The analytics stage, queries, the link graph and search."""

from importlib.util import find_spec

from crawlmgr.config.environment import env, number
from crawlmgr.engine.limits import MEBIBYTE

ANALYTICS_DAYS = min(number("ANALYTICS_DAYS", 365), 36_500)
MONGODB_CONNECT_SECONDS = number("MONGODB_CONNECT_SECONDS", 3)

QUERY_SECONDS = number("QUERY_SECONDS", 20)
QUERY_ROWS = max(1, int(number("QUERY_ROWS", 10_000)))
QUERY_BYTES = int(number("QUERY_MB", 512) * MEBIBYTE)
QUERY_SCAN_BYTES = int(number("QUERY_SCAN_MB", 4096) * MEBIBYTE)

SEARCH = env.bool("CRAWLMGR_SEARCH", bool(find_spec("lance")))  # whether workers keep the index up to date
SEARCH_CACHE_BYTES = int(number("SEARCH_CACHE_MB", 512) * MEBIBYTE)
EMBEDDING_MODEL = env.str("CRAWLMGR_EMBEDDING_MODEL", "").strip()
EMBEDDING_URL = env.str("CRAWLMGR_EMBEDDING_URL", "").strip()
EMBEDDING_KEY = env.str("CRAWLMGR_EMBEDDING_KEY", "").strip()
EMBEDDING_QUERY_PREFIX = env.str("CRAWLMGR_EMBEDDING_QUERY_PREFIX", "")
EMBEDDING_TEXT_PREFIX = env.str("CRAWLMGR_EMBEDDING_TEXT_PREFIX", "")
