"""What to crawl: sites, their options and schedules, and site lists."""

import crawlmgr  # noqa: F401 (it keeps old import paths working)
