"""Every error has one form: a `code` for programs, a `detail` for people and, for bad input, its `fields`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core import exceptions as django
from django.db import IntegrityError
from django.http import Http404
from django.utils.text import capfirst
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from crawlmgr.errors import Overloaded, Refused


class Conflict(exceptions.APIException):
    status_code = 409
    default_code = "refused"


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """A refusal in this block is about one field of the input, and not about the state of things."""
    try:
        yield
    except Refused as error:
        raise exceptions.ValidationError({field: str(error)}) from None


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    error = _translated(error)
    response = exception_handler(error, context)
    if response is None or not isinstance(error, exceptions.APIException):
        return None
    if isinstance(error, exceptions.ValidationError):
        by_name = error.detail if isinstance(error.detail, dict) else {"non_field_errors": error.detail}
        fields = {name: _messages(detail) for name, detail in by_name.items()}
        said = (
            " ".join(texts if name == "non_field_errors" else [f"{name}:", *texts]) for name, texts in fields.items()
        )
        response.data = {"code": "invalid", "detail": " ".join(said), "fields": fields}
    else:
        response.data = {"code": error.get_codes(), "detail": str(error.detail)}
    return response


def _translated(error: Exception) -> Exception:
    match error:
        case Refused():
            return Conflict(str(error))
        case Overloaded():
            return exceptions.Throttled(error.retry_seconds, f"{capfirst(str(error)).partition(';')[0]}.")
        case IntegrityError():
            return Conflict("Another request changed the same thing at the same time; try again.")
        case django.ValidationError():
            return exceptions.ValidationError(serializers.as_serializer_error(error))
        case django.BadRequest():
            return exceptions.ValidationError(str(error))
        case django.PermissionDenied():
            return exceptions.PermissionDenied(*error.args)
        case Http404():
            return exceptions.NotFound(*error.args)
        case RecursionError():
            return exceptions.ParseError("The request is nested too deeply.")
    return error


def _messages(detail: Any) -> list[str]:
    if isinstance(detail, dict):
        return [f"{name}: {message}" for name, inner in detail.items() for message in _messages(inner)]
    return [message for inner in detail for message in _messages(inner)] if isinstance(detail, list) else [str(detail)]
