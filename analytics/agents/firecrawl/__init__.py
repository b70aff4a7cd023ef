"""Firecrawl's API, version 2, and the older forms of scrape, map and crawl."""
