"""The admin's query tool, reports and search."""

from analytics.admin import queries, reports, search

__all__ = ["queries", "reports", "search"]
