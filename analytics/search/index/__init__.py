"""The index: a table of chunks with their terms, one with their vectors, and how both are kept in step."""
