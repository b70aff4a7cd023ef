"""Commands that crawl and report, and what they share."""
