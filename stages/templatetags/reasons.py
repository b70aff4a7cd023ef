"""Reasons in the admin's pages."""

from django import template

from crawlmgr.engine.outcomes import Reason
from stages.advising import keeping
from stages.reporting import advice

register = template.Library()
register.filter("advice", advice.on)


@register.filter
def as_reason(stored: str) -> Reason:
    return Reason(stored)


register.filter("change", keeping.change)
