"""Documents may be large, so they come down to disk first."""

import tempfile
from collections.abc import Iterable

from crawlmgr.engine.limits import LARGE_BYTES
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Request


def download(chunks: Iterable[bytes], limit: int, request: Request) -> bytes:
    with tempfile.SpooledTemporaryFile(LARGE_BYTES // 4) as file:
        for chunk in chunks:
            if file.tell() + len(chunk) > limit:
                raise PageError(Reason.TOO_LARGE, f"more than {limit:,} bytes")
            file.write(chunk)
        if file.tell() > LARGE_BYTES:
            request.make_room()
        file.seek(0)
        return file.read()
