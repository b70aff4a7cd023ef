"""A site's reports and link graph."""

from typing import Any

from django import forms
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
    Question.PATH: "Path between pages",
}


class LinkQuestion(forms.Form):
    question = forms.ChoiceField(choices=list(QUESTIONS.items()), required=False)
    url = forms.CharField(required=False)
    target = forms.CharField(required=False)
    hops = forms.IntegerField(required=False)
    cursor = forms.IntegerField(required=False, min_value=0)


@admin_view("reports/", get=Role.VIEWER)
def site_reports(request: HttpRequest) -> HttpResponseBase:
    name, chosen = request.GET.get("report", next(iter(reports.REPORTS))), _chosen_site(request)
    limit = answers.limit(request)
    ask = (lambda: reports.run(site_operations.get(chosen["slug"]), name, limit)) if chosen["slug"] else None
    return answers.respond(request, "reports", "Reports", ask, reports=reports.REPORTS, name=name, **chosen)


@admin_view("links/", get=Role.VIEWER)
def site_links(request: HttpRequest) -> HttpResponseBase:
    form, chosen = LinkQuestion(request.GET), _chosen_site(request)
    if not form.is_valid():
        raise Refused("the question must be one of those offered, and the hops a number")
    question = Question(form.cleaned_data["question"] or Question.RANK)
    url, hops = form.cleaned_data["url"], form.cleaned_data["hops"] or 1
    target, offset, window = form.cleaned_data["target"], form.cleaned_data["cursor"] or 0, {"next": ""}
    needs_url = question in (Question.TO, Question.FROM, Question.PATH)

    def ask() -> Result:
        site = site_operations.get(chosen["slug"])
        result = questions.ask(site, question, url, hops, answers.limit(request), target=target, offset=offset)
        window["next"] = str(offset + len(result.rows)) if result.truncated else ""
        return result

    ready = chosen["slug"] and (url or not needs_url) and (target or question is not Question.PATH)
    context = {"questions": QUESTIONS, "question": question, "needs_url": needs_url, "no_chart": True}
    context["window"] = window
    return answers.respond(request, "links", "Link graph", ask if ready else None, **context, **chosen)


def _chosen_site(request: HttpRequest) -> dict[str, Any]:
    slugs = list(Site.objects.filter(state__published__isnull=False).values_list("slug", flat=True))
    return {"slugs": slugs, "slug": request.GET.get("site", "").strip() or next(iter(slugs), "")}
