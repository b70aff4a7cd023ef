"""Finding URLs: links, sitemaps and feeds."""
