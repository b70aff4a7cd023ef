"""The project's entry points, and the packages that the three apps share."""

import sys

from crawlmgr.moved import Finder

sys.meta_path.insert(0, Finder())
