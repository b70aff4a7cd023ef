"""Runs, and what became of their URLs."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.engine.outcomes import Reason
from crawlmgr.web.api.errors import blaming
from crawlmgr.web.api.pagination import place
from crawlmgr.web.api.views import Resource
from crawlmgr.web.paging import Window
from sites import operations as site_operations
from stages import actions
from stages.api import run_serializers as shapes
from stages.execution import fates
from stages.models import Run
from stages.on_demand import waits
from stages.reporting import explain, failures, progress, url_lists
from stages.reporting.filters import RunFilter


class Runs(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """Runs with the counts of their stages, the newest first."""

    roles = {
        **dict.fromkeys(["list", "retrieve", "urls"], Role.VIEWER),
        **dict.fromkeys(["create", "rerun", "cancel"], Role.OPERATOR),
    }
    queryset = progress.with_counts(Run.objects.all())
    serializer_class = shapes.RunSerializer
    filterset_class = RunFilter

    @extend_schema(parameters=[shapes.WaitSerializer])
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """One run. With `wait`, the answer comes when it has ended or the time is up."""
        if seconds := self.query(shapes.WaitSerializer)["wait"]:
            waits.for_run(self.get_object().pk, seconds)
        return super().retrieve(request, *args, **kwargs)

    @extend_schema(request=shapes.NewRunSerializer, responses={202: shapes.RunSerializer})
    def create(self, request: Request) -> Response:
        """Queue a run of a site, or get its unfinished one."""
        given = self.body(shapes.NewRunSerializer)
        with blaming("site"):
            site = site_operations.get(given["site"])
        return Response(shapes.described(actions.run_now(self.user, [site], full=given["full"])[0]), 202)

    @extend_schema(parameters=[shapes.UrlQuerySerializer], responses=shapes.UrlSerializer(many=True))
    @action(detail=True)
    def urls(self, request: Request, pk: str) -> Response:
        """The URLs behind one of a stage's numbers, grouped by reason."""
        asked = self.query(shapes.UrlQuerySerializer)
        stage_run = self.get_object().current_stage_runs().get(asked["stage"])
        if stage_run is None:
            raise serializers.ValidationError({"stage": "The run has no such stage."})
        window = url_lists.urls_of(stage_run, asked.get("outcome", ""), asked.get("reason", ""), *place(request))
        return self.listed(window, shapes.UrlSerializer)

    @extend_schema(request=shapes.RerunSerializer, responses={202: shapes.RunSerializer})
    @action(detail=True, methods=["post"])
    def rerun(self, request: Request, pk: str) -> Response:
        """Repeat a stage of a site's latest run, and the stages after it."""
        actions.rerun(self.user, run := self.get_object(), **self.body(shapes.RerunSerializer))
        return Response(shapes.described(run), 202)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop an unfinished run. It publishes nothing."""
        actions.cancel(self.user, run := self.get_object())
        return Response(shapes.described(run))


class Why(Resource):
    roles = {"list": Role.VIEWER}

    @extend_schema(parameters=[shapes.WhyQuerySerializer], responses=shapes.StorySerializer(many=True))
    def list(self, request: Request) -> Response:
        """What happened to a URL in the latest run of each site that met it."""
        with blaming("url"):
            stories = explain.why(self.query(shapes.WhyQuerySerializer)["url"])
        return self.listed(Window(stories, count=len(stories)), shapes.StorySerializer)


class Failures(Resource):
    roles = dict.fromkeys(["list", "sites"], Role.VIEWER)
    lookup_field, lookup_value_regex = "reason", "[a-z_0-9]+"

    @extend_schema(responses=shapes.FailureGroupSerializer(many=True))
    def list(self, request: Request) -> Response:
        """What failed in the latest runs of all sites, by reason, the most frequent first."""
        groups = failures.by_reason()
        return self.listed(Window(groups, count=len(groups)), shapes.FailureGroupSerializer)

    @extend_schema(
        parameters=[OpenApiParameter("reason", location="path", enum=[reason.value for reason in fates.FAILURES])],
        responses=shapes.FailingSiteSerializer(many=True),
    )
    @action(detail=True)
    def sites(self, request: Request, reason: str) -> Response:
        """The sites in whose latest run URLs failed for this reason."""
        if reason not in fates.FAILURES:
            raise Http404("There is no such reason for a failure.")
        return self.listed(failures.by_site(Reason(reason), *place(request)), shapes.FailingSiteSerializer)
