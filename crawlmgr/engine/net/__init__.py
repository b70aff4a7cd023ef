"""Sending one request: who we are to a site, the address guard, politeness, and one module a protocol."""
