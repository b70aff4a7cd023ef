"""The admin's views of users, tokens and the audit log."""

from crawlmgr.web.admin import accounts, users

__all__ = ["accounts", "users"]
