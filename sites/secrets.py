"""Secrets at rest. A site's attribute holds only ciphertext, so whatever shows or copies a site gives nothing away."""

import base64
import functools
import hmac
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_SEALED = "sealed:"
_VERSION = f"{_SEALED}1:"


class Unreadable(ValueError):
    pass


def is_sealed(text: str) -> bool:
    return text.startswith(_SEALED)


def seal(text: str) -> str:
    return _VERSION + _cipher(settings.SECRET_KEY).encrypt(text.encode()).decode() if text else ""


def reveal(text: str) -> str:
    """A site that is not saved yet may still hold plain text."""
    if not is_sealed(text):
        return text
    from cryptography.fernet import InvalidToken

    if not text.startswith(_VERSION):
        raise Unreadable("it was encrypted by a newer crawlmgr")
    try:
        return _cipher(settings.SECRET_KEY).decrypt(text.removeprefix(_VERSION)).decode()
    except (InvalidToken, ValueError):
        raise Unreadable("it was encrypted under another SECRET_KEY") from None


@functools.cache
def _cipher(secret_key: str) -> "Fernet":
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hmac.digest(secret_key.encode(), b"crawlmgr site secrets 1", "sha256")))


class SecretField(models.TextField[Any, str]):
    """`parse` checks the plain text, and raises a `ValueError` that does not repeat it."""

    def __init__(self, *args: Any, parse: Callable[[str], object] = str, many: bool = False, **kwargs: Any) -> None:
        kwargs["blank"] = True
        super().__init__(*args, **kwargs)
        self.parse = parse
        self.many = many  # it holds several entries, one a line

    def clean(self, value: Any, model_instance: models.Model | None) -> str:
        if isinstance(value, str) and is_sealed(value):
            return value
        try:
            return seal(self.plain_text(value))
        except UnicodeError:
            raise ValidationError("this holds a character that cannot be stored") from None
        except ValueError as error:
            raise ValidationError(str(error)) from None

    def plain_text(self, value: Any) -> str:
        text = str(value or "").replace("\r\n", "\n").strip("\n")
        self.parse(text)
        return text

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        """Also for an update or a bulk insert, which no validation sees."""
        return super().get_db_prep_save(self.clean(value, None) if isinstance(value, str) else value, connection)
