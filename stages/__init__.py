"""Crawling sites: one module a stage, and the operations that people start."""

import crawlmgr  # noqa: F401 (it keeps old import paths working)
