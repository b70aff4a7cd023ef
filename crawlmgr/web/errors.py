"""Errors outside any view: a page in the admin, and the API's usual JSON under /api/."""

import logging

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from crawlmgr.web import views

log = logging.getLogger(__name__)


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    text = "The request is malformed or too large, or its host is not in CRAWLMGR_ALLOWED_HOSTS."
    return _bare(request, 400, "invalid", "Bad request", text)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _framed(request, 403, "permission_denied", "Not allowed", str(exception) or "Your role may not do this.")


def not_found(request: HttpRequest, exception: Http404) -> HttpResponse:
    given = exception.args[0] if exception.args else None
    is_ours = isinstance(given, str) and not given.endswith("the given query.")  # Django's names a model
    return _framed(request, 404, "not_found", "Not found", str(given) if is_ours else "There is no such page.")


def locked_out(request: HttpRequest, *args: object) -> HttpResponse:
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    text = f"There were too many failed logins. Wait {minutes} minutes, or ask an admin to lift the lock-out."
    return _bare(request, 429, "locked_out", "Locked out", text)


def server_error(request: HttpRequest) -> HttpResponse:
    return _bare(request, 500, "error", "Something went wrong", "The web process has logged the error.")


def unavailable(request: HttpRequest, what: str, error: Exception) -> HttpResponse:
    log.warning("%s %s", what, error)
    return _bare(request, 503, "unavailable", "Try again shortly", f"{what} The web process has logged the cause.")


def _framed(request: HttpRequest, status: int, code: str, title: str, text: str) -> HttpResponse:
    if request.path.startswith("/admin/") and request.user.is_authenticated:
        return views.problem(request, status, title, text)
    return _bare(request, status, code, title, text)


def _bare(request: HttpRequest, status: int, code: str, title: str, text: str) -> HttpResponse:
    """Needs no database."""
    if request.path.startswith(("/v1/", "/v2/")):
        return JsonResponse({"success": False, "code": code, "error": text}, status=status)
    if request.path.startswith(("/api/", "/mcp")):
        return JsonResponse({"code": code, "detail": text}, status=status)
    return HttpResponse(render_to_string("crawlmgr/error.html", {"title": title, "explanation": text}), status=status)
