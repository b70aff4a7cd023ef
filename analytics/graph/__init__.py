"""Questions about a site's link graph."""
