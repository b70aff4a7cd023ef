"""Writing to a terminal."""

import argparse
import re
import sys
from typing import NoReturn

from crawlmgr.config.s3_urls import hide_secrets

_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Crawled text may hold escape sequences, which a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def fail(message: str, status: int = 2) -> NoReturn:
    print(f"error: {printable(hide_secrets(message))}", file=sys.stderr)
    sys.exit(status)


def one_line_errors(parser: argparse.ArgumentParser) -> None:
    parser.error = lambda message: fail(f"{message} (see `{parser.prog} --help`)")  # type: ignore[method-assign]
