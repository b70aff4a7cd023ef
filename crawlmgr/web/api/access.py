"""Who is asking, whether they may, and how often."""

import time
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.core.cache.backends.locmem import LocMemCache
from rest_framework import authentication, exceptions, permissions, throttling
from rest_framework.request import Request

from crawlmgr.accounts import tokens
from crawlmgr.accounts.models import Role, Token, User

MINUTE = 60
REST_SECONDS = 10  # after Redis has failed, so that its timeouts do not slow every request


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = tokens.find(key)
        if token is None:
            raise exceptions.AuthenticationFailed("The token is unknown or revoked, or its user is inactive.")
        return token.user, token


class BearerAuthentication(TokenAuthentication):
    """The same tokens, as other products' clients send them."""

    keyword = "Bearer"


class HasRole(permissions.BasePermission):
    """A view's `roles` gives the least role by action. An action that it leaves out is for admins."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not request.user.is_authenticated:
            return False
        method = (request.method or "").lower()
        if not hasattr(view, method) or method not in view.http_method_names:
            return True  # it ends as "method not allowed"
        role = getattr(view, "roles", {}).get(getattr(view, "action", method), Role.ADMIN)
        self.message = f"This needs the {role} role."
        return request.user.has_role(role)


class Throttle(throttling.BaseThrottle):
    """Counts a user's requests by the minute: in Redis, and in this process while there is none."""

    _local = LocMemCache("throttle", {})
    _rest_until = 0.0

    def allow_request(self, request: Request, view: Any) -> bool:
        key = f"throttle:{request.user.pk}:{int(time.time() // MINUTE)}"
        return bool(self._count(key) <= settings.API_REQUESTS_PER_MINUTE)

    def wait(self) -> float:
        return MINUTE - time.time() % MINUTE

    def _count(self, key: str) -> int:
        if settings.REDIS_URL and time.monotonic() > Throttle._rest_until:
            try:
                return 1 if cache.add(key, 1, 2 * MINUTE) else cache.incr(key)
            except Exception:  # Redis has exceptions of its own
                Throttle._rest_until = time.monotonic() + REST_SECONDS
        return 1 if self._local.add(key, 1, 2 * MINUTE) else self._local.incr(key)
