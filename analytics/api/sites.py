"""A site's reports and link graph."""

from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from analytics.api.answers import RESPONSES, FormatSerializer, respond
from analytics.graph import questions
from analytics.graph.questions import Question
from analytics.queries import reports
from crawlmgr.accounts.models import Role
from crawlmgr.web.api.views import Resource
from sites.models import Site


class ReportQuerySerializer(FormatSerializer):
    report = serializers.ChoiceField(list(reports.REPORTS), default=next(iter(reports.REPORTS)))


class LinksQuerySerializer(FormatSerializer):
    question = serializers.ChoiceField(list(map(str, Question)), default=Question.RANK.value)
    url = serializers.CharField(default="", help_text="The page that `to` and `from` are about, or `path` starts at.")
    target = serializers.CharField(default="", help_text="The page that `path` leads to.")
    offset = serializers.IntegerField(default=0, min_value=0, max_value=questions.MAX_OFFSET, help_text="Rows to skip.")
    hops = serializers.IntegerField(default=1, min_value=1, max_value=questions.MAX_HOPS)
    limit = serializers.IntegerField(required=False, min_value=1, help_text="Rows; by default, 100.")


class _OfSite(Resource):
    roles = {"retrieve": Role.VIEWER}
    queryset = Site.objects.all()
    lookup_field, lookup_value_regex = "slug", "[-a-zA-Z0-9_]+"


class Reports(_OfSite):
    @extend_schema(parameters=[ReportQuerySerializer], responses=RESPONSES)
    def retrieve(self, request: Request, slug: str) -> HttpResponseBase:
        """A ready-made report on a site's published snapshot."""
        return respond(self, lambda: reports.run(self.get_object(), self.query(ReportQuerySerializer)["report"]))


class Links(_OfSite):
    @extend_schema(parameters=[LinksQuerySerializer], responses=RESPONSES)
    def retrieve(self, request: Request, slug: str) -> HttpResponseBase:
        """Ask a site's link graph. It knows PageRank, broken links, the pages to or from a URL, and paths."""
        site, asked = self.get_object(), self.query(LinksQuerySerializer)
        given: dict[str, Any] = {name: asked.get(name) for name in ("url", "hops", "limit", "target", "offset")}
        return respond(self, lambda: questions.ask(site, Question(asked["question"]), **given))
