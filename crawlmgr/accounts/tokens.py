"""Making, checking and revoking API tokens."""

import hashlib
import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from crawlmgr.accounts import audit
from crawlmgr.accounts.models import Token, User
from crawlmgr.db import database

USE_NOTED_EVERY = timedelta(minutes=1)  # so that reading through the API is not a write each time


def create(user: User, name: str, by: User | str) -> tuple[Token, str]:
    """The token and its secret."""
    secret = secrets.token_hex(32)
    with database.writing():
        token = Token.objects.create(user=user, name=name, prefix=secret[:8], digest=_digest(secret))
        audit.log(by, "created a token", f"{token} of {user}")
    return token, secret


def find(secret: str) -> Token | None:
    usable = Token.objects.filter(revoked_at=None, user__is_active=True).select_related("user")
    token, now = usable.filter(digest=_digest(secret)).first(), timezone.now()
    if token and (token.used_at is None or now - token.used_at > USE_NOTED_EVERY):
        Token.objects.filter(pk=token.pk).update(used_at=now)
    return token


def revoke(token: Token, by: User) -> None:
    with database.writing():
        if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
            audit.log(by, "revoked a token", f"{token} of {token.user}")


def managed_by(user: User) -> QuerySet[Token]:
    return (Token.objects.all() if user.is_admin else user.tokens.all()).select_related("user")


def _digest(secret: str) -> str:
    """A fast hash will do, as 256 random bits cannot be guessed."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
