"""Site lists: reading them as people save them, importing them, and writing them."""

from sites.lists.formats import EXTENSIONS, read_list, write_list
from sites.lists.limits import MAX_BYTES
from sites.lists.planning import ImportPlan, plan_import
from sites.lists.rows import SiteList
from sites.lists.saving import save_import

__all__ = [
    "EXTENSIONS",
    "MAX_BYTES",
    "ImportPlan",
    "SiteList",
    "plan_import",
    "read_list",
    "save_import",
    "write_list",
]
