"""The admin's query tool, reports, search, recipes and datasets."""

from analytics.admin import datasets, queries, recipes, reports, search

__all__ = ["datasets", "queries", "recipes", "reports", "search"]
