"""Sending a file that a browser must save and never show, since it holds crawled text."""

from collections.abc import Iterable

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header


def attachment(name: str, pieces: Iterable[bytes], size: int | None) -> StreamingHttpResponse:
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        **({} if size is None else {"Content-Length": size}),
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return StreamingHttpResponse(pieces, content_type="application/octet-stream", headers=headers)
