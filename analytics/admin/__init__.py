"""The admin's query tool and reports."""

from analytics.admin import queries, reports

__all__ = ["queries", "reports"]
