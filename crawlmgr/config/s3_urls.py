"""The keys in `s3://key:secret@bucket/prefix`. People paste a secret as it is, and `urlsplit` cuts it at a `/`."""

import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, quote, unquote, urlsplit

_SCHEME = "s3://"
_QUERY = re.compile(r"\?(?:endpoint_url|region)=")
# The keys end at the last `@`. A secret of the form that AWS issues holds none, so there the prefix may have one.
_KEYS = re.compile(r"([^:/?#]*):([A-Za-z0-9/+]{40}(?=@[a-z0-9.-]{3,63}/)|.*)@|([^:/?#]*)@", re.DOTALL)
_BUCKET = re.compile(r"[\w.-]+(?:[/?#]|$)")
_ESCAPED = re.compile(r"(?:[^%]|%[0-9A-Fa-f]{2})*")
_IN_TEXT = re.compile(r"(s3:/+[^:/\s]*:)\S+@", re.IGNORECASE)  # as a path, it has lost a slash


@dataclass(frozen=True)
class S3Url:
    public: SplitResult  # all but the keys
    key: str = ""
    secret: str = field(default="", repr=False)

    def escaped(self) -> str:
        keys = f"{quote(self.key, safe='')}:{quote(self.secret, safe='')}@"
        return _SCHEME + keys + self.public.geturl().removeprefix(_SCHEME).replace("@", "%40")


def parse(url: str) -> S3Url | None:
    """None unless it is an S3 URL that names a bucket."""
    url = url.strip()
    if not url.lower().startswith(_SCHEME):
        return None
    rest, key, secret = url[len(_SCHEME) :], "", ""
    if keys := _KEYS.match(_QUERY.split(rest)[0]):
        rest, key, secret = rest[keys.end() :], keys[1] or keys[3] or "", keys[2] or ""
    if not _BUCKET.match(rest):
        return None
    public = urlsplit(_SCHEME + rest)
    return S3Url(public._replace(netloc=public.netloc.lower()), unquote(key), _unescaped(secret))


def hide_secrets(text: str) -> str:
    """For a message that may quote what someone typed."""
    return _IN_TEXT.sub(r"\1***@", text)


def _unescaped(secret: str) -> str:
    """A `%` stands for itself, unless each begins an escape of something that a person would escape."""
    if not _ESCAPED.fullmatch(secret):
        return secret
    meant = "".join(map(unquote, re.findall(r"(?:%..)+", secret)))
    return unquote(secret) if meant.isprintable() and not re.search("[A-Za-z0-9\ufffd]", meant) else secret
