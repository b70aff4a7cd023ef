"""The processes that parse: the sandbox, and the interpreter's settings."""
