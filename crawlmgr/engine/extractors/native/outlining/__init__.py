"""From a page's tree to its outline: a flat list of blocks."""
