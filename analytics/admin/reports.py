"""A site's reports and link graph."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from analytics.admin import answers
from analytics.graph import questions
from analytics.graph.questions import Question
from analytics.queries import reports
from analytics.queries.results import Result
from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.web.views import admin_view
from sites import operations as site_operations
from sites.models import Site

QUESTIONS = {
    Question.RANK: "PageRank",
    Question.BROKEN: "Broken links",
    Question.TO: "Links to a page",
    Question.FROM: "Links from a page",
}


class LinkQuestion(forms.Form):
    question = forms.ChoiceField(choices=list(QUESTIONS.items()), required=False)
    url = forms.CharField(required=False)
    hops = forms.IntegerField(required=False)


@admin_view("reports/", get=Role.VIEWER)
def site_reports(request: HttpRequest) -> HttpResponseBase:
    name, chosen = request.GET.get("report", next(iter(reports.REPORTS))), _chosen_site(request)
    ask = (lambda: reports.run(site_operations.get(chosen["slug"]), name)) if chosen["slug"] else None
    return answers.respond(request, "reports", "Reports", ask, reports=reports.REPORTS, name=name, **chosen)


@admin_view("links/", get=Role.VIEWER)
def site_links(request: HttpRequest) -> HttpResponseBase:
    form, chosen = LinkQuestion(request.GET), _chosen_site(request)
    if not form.is_valid():
        raise Refused("the question must be one of those offered, and the hops a number")
    question = Question(form.cleaned_data["question"] or Question.RANK)
    url, hops = form.cleaned_data["url"], form.cleaned_data["hops"] or 1
    needs_url = question in (Question.TO, Question.FROM)

    def ask() -> Result:
        limit = settings.QUERY_ROWS if "csv" in request.GET else None
        return questions.ask(site_operations.get(chosen["slug"]), question, url, hops, limit)

    ready = chosen["slug"] and (url or not needs_url)
    context = {"questions": QUESTIONS, "question": question, "needs_url": needs_url, "no_chart": True}
    return answers.respond(request, "links", "Link graph", ask if ready else None, **context, **chosen)


def _chosen_site(request: HttpRequest) -> dict[str, Any]:
    slugs = list(Site.objects.filter(state__published__isnull=False).values_list("slug", flat=True))
    return {"slugs": slugs, "slug": request.GET.get("site", "").strip() or next(iter(slugs), "")}
