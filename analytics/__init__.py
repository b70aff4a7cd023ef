"""Asking about the corpus: the fifth stage, queries, the link graph and datasets."""

import crawlmgr  # noqa: F401 (it keeps old import paths working)
