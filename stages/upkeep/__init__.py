"""The routines that remove what has expired or was deleted."""
