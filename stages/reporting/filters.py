"""Narrowing lists of sites and runs, in the admin and the API alike."""

from django.db.models import Q, QuerySet
from django_filters.rest_framework import BooleanFilter, CharFilter, ChoiceFilter, FilterSet, IsoDateTimeFilter

from sites.fields import has_line
from sites.models import Site
from sites.schedules import Frequency
from stages.models import Advice, Run
from stages.reporting import progress, site_status

MAX_WORDS = 10


def search(sites: QuerySet[Site], text: str) -> QuerySet[Site]:
    for word in text.split()[:MAX_WORDS]:
        columns = ("name", "slug", "start_urls", "tags")
        sites = sites.filter(Q.create([(f"{column}__icontains", word) for column in columns], Q.OR))
    return sites


def tagged(sites: QuerySet[Site], tag: str) -> QuerySet[Site]:
    return sites.filter(has_line("tags", tag.lower()))


class SiteFilter(FilterSet):  # type: ignore[misc]
    search = CharFilter(
        method=lambda sites, _, text: search(sites, text), help_text="Words in the name, slug, start URLs or tags."
    )
    tag = CharFilter(method=lambda sites, _, tag: tagged(sites, tag))
    frequency = ChoiceFilter(choices=Frequency.choices)
    status = ChoiceFilter(
        choices=site_status.Status.choices, method=lambda sites, _, status: site_status.with_status(sites, status)
    )


class RunFilter(FilterSet):  # type: ignore[misc]
    site = CharFilter("site__slug", help_text="A site's slug.")
    status = ChoiceFilter(choices=Run.Status.choices)
    unfinished = BooleanFilter(
        method=lambda runs, _, wanted: (runs.filter if wanted else runs.exclude)(status__in=Run.UNFINISHED)
    )
    held = BooleanFilter(
        method=lambda runs, _, wanted: progress.with_held(runs).filter(is_held=wanted),
        help_text="It succeeded, but its records were held back.",
    )
    created_after = IsoDateTimeFilter("created_at", "gte")


class AdviceFilter(FilterSet):  # type: ignore[misc]
    site = CharFilter("site__slug", help_text="A site's slug.")
    tag = CharFilter(method=lambda advice, _, tag: advice.filter(site__in=tagged(Site.objects.all(), tag)))
    kind = ChoiceFilter(choices=Advice.Kind.choices)
