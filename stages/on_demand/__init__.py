"""Reads and previews: work for a user who is waiting, outside any run."""
