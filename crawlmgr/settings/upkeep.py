"""Retention and notifications."""

from crawlmgr.config.environment import email, env, number

KEEP_PAGES_DAYS = number("KEEP_PAGES_DAYS", 7)
KEEP_RECORDS_DAYS = number("KEEP_RECORDS_DAYS", 5 * 365 + 1)
KEEP_FRONTIER_DAYS = number("KEEP_FRONTIER_DAYS", 3)

PUBLIC_URL = env.str("CRAWLMGR_PUBLIC_URL", "").rstrip("/")  # for the links in notifications
STORAGE_SLOW_SECONDS = number("STORAGE_SLOW_SECONDS", 5)

EMAIL_URL = env.str("EMAIL_URL", "")
globals().update(email(EMAIL_URL))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("CRAWLMGR_EMAIL_FROM", "crawlmgr@localhost")
