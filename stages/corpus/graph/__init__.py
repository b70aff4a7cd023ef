"""Building the link graph of a snapshot."""
