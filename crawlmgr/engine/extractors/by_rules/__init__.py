"""Documents from a site's own field rules and selectors."""
