"""Keeps the servers' passwords out of what is shown. Clients' errors may quote a URL."""

import re
from urllib.parse import unquote

from django.conf import settings

from crawlmgr.config import s3_urls

_IN_URL = re.compile(r"(://[^:/@\s]*:)([^\s;]+)@")
# An unescaped sign ends the host early, and urllib then quotes the start of the password as the port.
_AS_PORT = re.compile(r"Port could not be cast to integer value as .*")


def describe(error: BaseException) -> str:
    """In one line."""
    lines = conceal(str(error)).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__


def conceal(text: str) -> str:
    urls = f"{settings.CELERY_BROKER_URL} {settings.REDIS_URL} {settings.STORAGE_URL} {settings.MONGODB_URL}"
    known = {form for _, password in _IN_URL.findall(urls) for form in (password, unquote(password))}
    known |= {url.secret for url in map(s3_urls.parse, (settings.STORAGE_URL, settings.BACKUP_URL)) if url}
    known.add(str(settings.DATABASES["default"].get("PASSWORD", "")))
    text = _AS_PORT.sub("its URL's port is no number; percent-escape any /, ? or # in the password", text)
    text = s3_urls.hide_secrets(text)
    for password in sorted(filter(None, known), key=len, reverse=True):
        text = text.replace(password, "***")
    return _IN_URL.sub(r"\1***@", text)
