"""The admin's views of sites, runs and records."""

from stages.admin import (
    advice,
    archives,
    changes,
    dashboard,
    failures,
    jobs,
    list_files,
    records,
    rules,
    runs,
    schedules,
    site_detail,
    site_list,
)

__all__ = [
    "advice",
    "archives",
    "changes",
    "dashboard",
    "failures",
    "jobs",
    "list_files",
    "records",
    "rules",
    "runs",
    "schedules",
    "site_detail",
    "site_list",
]
