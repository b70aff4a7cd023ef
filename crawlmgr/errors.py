class Refused(Exception):
    """An operation cannot be done as asked. The message tells the user why, in one line."""


class Unavailable(Exception):
    """A service is down. Nobody's input is to blame, and the same can be tried later."""


class Overloaded(Unavailable):
    """This process has too many slow requests under way."""

    retry_seconds = 5

    def __init__(self) -> None:
        super().__init__("too many requests are waiting for other servers; try again in a few seconds")
