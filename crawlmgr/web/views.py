"""The table of the admin's own views. A method that a view names no role for is open to nobody."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, Literal, TypeVar, cast
from urllib.parse import urlsplit

from django.contrib import admin, messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import register_converter, reverse
from django.urls.converters import IntConverter
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import capfirst

from crawlmgr.accounts.models import Role, User
from crawlmgr.errors import Overloaded, Refused

View = TypeVar("View", bound=Callable[..., HttpResponseBase])
Access = Role | Literal["anyone"] | None

ANYONE: Final = "anyone"

_COMMAND_HINT = re.compile("; `crawlmgr [^;]*$")  # with which many refusals end, for a terminal


class IdConverter(IntConverter):
    regex = "[0-9]{1,18}"  # what both databases can compare


register_converter(IdConverter, "id")


@dataclass(frozen=True)
class AdminView:
    route: str
    view: Callable[..., HttpResponseBase]
    roles: dict[str, Access]

    def serve(self, request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        role = self.roles.get(request.method or "")
        if role != ANYONE and not request.user.is_authenticated:
            return _to_login(request)
        if role is None:
            refusal = problem(
                request, 405, "Nothing was done", "This address belongs to a button. Go back and press it."
            )
            refusal["Allow"] = ", ".join(method for method, allowed in self.roles.items() if allowed)
            return refusal
        if isinstance(role, Role) and not user_of(request).has_role(role):
            raise PermissionDenied(f"This needs the {role} role.")
        try:
            response = self.view(request, **arguments)
        except Refused as error:
            response = problem(request, 409, "That cannot be done", sentence(error))
        except Overloaded as error:
            response = problem(request, 429, "Try again shortly", sentence(error))
            response["Retry-After"] = error.retry_seconds
        add_never_cache_headers(response)
        return response


VIEWS: list[AdminView] = []


def admin_view(route: str, *, get: Access = None, post: Access = None) -> Callable[[View], View]:
    """Serve a function under /admin/. Its URL's name is `admin:` and the function's."""

    def add(view: View) -> View:
        VIEWS.append(AdminView(route, view, {"GET": get, "HEAD": get, "POST": post}))
        return view

    return add


def show(request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
    """A template that names no folder is in `crawlmgr/`."""
    if wants_content_only(request):
        context |= {"frame": "crawlmgr/content_only.html"}
    else:
        context = admin.site.each_context(request) | {"frame": "crawlmgr/frame.html"} | context
    return render(
        request, f"{template}.html" if "/" in template else f"crawlmgr/{template}.html", {"title": title, **context}
    )


def wants_content_only(request: HttpRequest) -> bool:
    """As a page does that refreshes itself, or shows a form's result in place."""
    return "X-Refresh" in request.headers


def problem(request: HttpRequest, status: int, title: str, explanation: str) -> HttpResponse:
    response = show(request, "problem", title, explanation=explanation)
    response.status_code = status
    return response


def back(request: HttpRequest, to: str, *arguments: object) -> HttpResponse:
    """To the page that has the button, if that is known."""
    return redirect(page) if (page := _came_from(request)) else redirect(to, *arguments)


def back_with(request: HttpRequest, error: Refused, to: str, *arguments: object) -> HttpResponse:
    messages.error(request, sentence(error))
    return redirect(to, *arguments)


def sentence(error: object) -> str:
    text = _COMMAND_HINT.sub("", str(error)).rstrip(".")
    text = text if "://" in text.partition(" ")[0] else str(capfirst(text))
    return text if text.endswith("?") else f"{text}."


def user_of(request: HttpRequest) -> User:
    """For a request that has passed a role check."""
    return cast(User, request.user)


def _to_login(request: HttpRequest) -> HttpResponse:
    """A button's own address cannot be opened afterwards, so the way leads back to its page."""
    if request.method != "POST":
        return redirect_to_login(request.get_full_path())
    messages.warning(request, "Your login had expired, so nothing was done. Log in, and do it again.")
    return redirect_to_login(_came_from(request) or reverse("admin:index"))


def _came_from(request: HttpRequest) -> str:
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return ""
    page = urlsplit(referrer)._replace(scheme="", netloc="").geturl()
    return page if page.startswith("/admin/") else ""
