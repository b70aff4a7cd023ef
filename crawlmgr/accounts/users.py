"""Rules about users, and the way to the first administrator."""

from datetime import timedelta

from axes.utils import reset
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.sessions.models import Session
from django.core import signing
from django.core.exceptions import ValidationError

from crawlmgr.accounts import audit
from crawlmgr.accounts.models import Role, User

SETUP_KEY_LIFE = timedelta(days=1)

_signer = signing.TimestampSigner(salt="crawlmgr.setup")


def has_administrator() -> bool:
    """One who can log in: `create_token` makes users without a password."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True)
    return admins.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()


def setup_key() -> str:
    """Whoever can read `up`'s output may create the first administrator, and nobody else who reaches the port."""
    return _signer.sign("setup")


def opens_setup(key: str) -> bool:
    try:
        _signer.unsign(key, max_age=SETUP_KEY_LIFE)
    except signing.BadSignature:
        return False
    return not has_administrator()


def check_change(user: User, by: User, *, role: str, is_active: bool) -> None:
    """So there is always an admin left."""
    if user.pk == by.pk and (role != Role.ADMIN or not is_active):
        raise ValidationError("You cannot take away your own access; ask another admin.")


def unlock(user: User, by: User) -> None:
    reset(username=user.username)
    audit.log(by, "lifted a lock-out", str(user))


def note_change(before: User, user: User, by: User) -> None:
    """In the audit log. Logins do not outlast a time in which the user was inactive."""
    changed = [f"formerly {before.username}"] if before.username != user.username else []
    changed += ["with a new password"] if before.password != user.password else []
    audit.log(by, "changed a user", ", ".join([describe(user), *changed]))
    if before.is_active != user.is_active:
        own = (one.pk for one in Session.objects.iterator() if one.get_decoded().get(SESSION_KEY) == str(user.pk))
        Session.objects.filter(pk__in=list(own)).delete()


def describe(user: User) -> str:
    return f"{user}: {user.role}{'' if user.is_active else ', inactive'}"
