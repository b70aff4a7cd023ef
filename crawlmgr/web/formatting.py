"""How numbers, times and crawled URLs are shown."""

import json
from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.html import format_html

register = template.Library()

_UNITS = ((172_800, 86_400, "days"), (5_400, 3_600, "h"), (90, 60, "min"))


@register.filter
def number(value: float | None) -> str:
    return f"{value:,.0f}" if isinstance(value, int | float) else "–"


@register.filter
def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


@register.filter
def duration(seconds: float | None) -> str:
    if not isinstance(seconds, int | float):
        return "–"
    for least, size, unit in _UNITS:
        if seconds >= least:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


@register.filter
def moment(at: datetime | None) -> str:
    """How long ago or how soon, with the exact time on hovering."""
    if not at:
        return "–"
    ahead = (at - timezone.now()).total_seconds()
    text = "just now" if abs(ahead) < 10 else f"in {duration(ahead)}" if ahead > 0 else f"{duration(-ahead)} ago"
    exact = f"{timezone.localtime(at):%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}" title="{}">{}</time>', at.isoformat(), exact, text)


@register.filter
def share(part: int, whole: int) -> str:
    """A CSS width."""
    return f"{min(100, 100 * part / whole) if whole else 0:.2f}%"


@register.filter
def percent(part: float, whole: float = 1) -> str:
    """A share that is neither none nor all is never rounded to that."""
    figure = 100 * part / whole if whole else 0
    return "<1%" if 0 < figure < 1 else ">99%" if 99 < figure < 100 else f"{figure:.0f}%"


@register.filter
def badge(status: str, text: str = "") -> str:
    return format_html('<span class="cm-badge cm-{}">{}</span>', status, text or status.replace("_", " "))


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.filter
def is_url(text: str) -> bool:
    """One whole URL of a page."""
    return text.startswith(("http://", "https://")) and " " not in text and not text.endswith("…")


@register.filter
def outside_link(url: str) -> str:
    """A link to a crawled page, which learns nothing of the admin. Any other scheme stays text."""
    if not url.startswith(("http://", "https://")):
        return url
    return format_html('<a class="cm-link cm-url" href="{0}" target="_blank" rel="noopener noreferrer">{0}</a>', url)
