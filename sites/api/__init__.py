"""A site's options in the API."""
