"""The next times of a cron expression, while it is being typed."""

from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.http import HttpRequest, JsonResponse
from django.utils import timezone

from crawlmgr.accounts.models import Role
from crawlmgr.web.views import admin_view, sentence
from sites import validators
from sites.schedules import PERIODS, next_match

TIMES_SHOWN = 3


@admin_view("cron/", get=Role.VIEWER)
def cron_times(request: HttpRequest) -> JsonResponse:
    expression, zone = request.GET.get("cron", "").strip()[:100], request.GET.get("time_zone", "").strip() or "UTC"
    if not expression or expression.lower() in PERIODS:
        return JsonResponse({"text": "", "is_error": False})
    try:
        validators.time_zone(zone)
        times = [timezone.now().astimezone(ZoneInfo(zone))]
        while len(times) <= TIMES_SHOWN:
            times.append(next_match(expression, times[-1]))
    except (ValidationError, ValueError) as error:
        cause = error.messages[0] if isinstance(error, ValidationError) else error
        return JsonResponse({"text": sentence(cause), "is_error": True})
    listed = ", ".join(f"{at:%a %d %b %Y %H:%M}" for at in times[1:])
    return JsonResponse({"text": f"Next: {listed} ({zone}).", "is_error": False})
