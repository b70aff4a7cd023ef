"""What load balancers and Prometheus ask."""

import threading
import time
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest

from crawlmgr.accounts import tokens
from crawlmgr.db import database
from crawlmgr.system import checks
from crawlmgr.system.metrics import Fleet

REUSE_SECONDS = 2


class _Readiness:
    """Anyone may ask, and each look writes to storage. So callers share one look, and its answer for a moment."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._states: dict[str, checks.State] = {}
        self._stale_at = 0.0

    def states(self) -> dict[str, checks.State]:
        with self._lock:
            if time.monotonic() >= self._stale_at:
                self._states = {finding.component: finding.state for finding in checks.readiness()}
                self._stale_at = time.monotonic() + REUSE_SECONDS
            return self._states


_readiness = _Readiness()


@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """It asks no server, since restarting this process would mend none."""
    return JsonResponse({"status": "ok"})


@require_safe
@never_cache
def readyz(request: HttpRequest) -> HttpResponse:
    """Names only: the causes, which hold addresses, are for `doctor`."""
    states = _readiness.states()
    down = [component for component, state in states.items() if state is checks.State.DOWN]
    report = {"status": "down" if down else "ok", "down": down, "components": states}
    return JsonResponse(report, status=HTTPStatus.SERVICE_UNAVAILABLE if down else HTTPStatus.OK)


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not _may_read(request):
        advice = "Send the header `Authorization: Token …`; `crawlmgr create_token` makes one.\n"
        return HttpResponse(
            advice, "text/plain; charset=utf-8", HTTPStatus.UNAUTHORIZED, headers={"WWW-Authenticate": "Token"}
        )
    database.let_go()  # the checks take connections of their own
    return HttpResponse(generate_latest(Fleet()), "text/plain; version=0.0.4; charset=utf-8")


def _may_read(request: HttpRequest) -> bool:
    """Any role may. Prometheus says "Bearer" unless it is told otherwise."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() in ("token", "bearer"):
        return tokens.find(secret.strip()) is not None
    return request.user.is_authenticated
