"""Which blocks of an outline are the main content."""
