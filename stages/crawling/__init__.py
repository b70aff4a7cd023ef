"""Draining a run's frontier, which `discover` and `fetch` both do. Start at `crawler`."""
