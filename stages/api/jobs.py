"""Jobs, and the routines that start them."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.web import paging
from crawlmgr.web.api.pagination import place
from crawlmgr.web.api.views import Resource
from stages import actions
from stages.models import Job, Unit
from stages.reporting import jobs


class UnitSerializer(serializers.ModelSerializer[Unit]):
    class Meta:
        model = Unit
        fields = ["step", "name", "status", "detail"]


class JobSerializer(serializers.ModelSerializer[Job]):
    units_done = serializers.IntegerField(source="progress.done", help_text="Of the step that it is in.")
    units = serializers.IntegerField(source="progress.total")
    items = serializers.IntegerField(source="progress.items", help_text="Its files, rows or records so far.")
    stuck = serializers.BooleanField(source="progress.is_stuck", help_text="It has committed nothing for ten minutes.")
    troubles = UnitSerializer(source="progress.troubles", many=True, help_text="Units that wait or have failed.")

    class Meta:
        model = Job
        exclude = ["key", "arguments"]


class JobQuerySerializer(serializers.Serializer[Any]):
    kind = serializers.CharField(required=False)
    status = serializers.ChoiceField(Job.Status.values, required=False)


class RoutineSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField()
    due_at = serializers.DateTimeField(allow_null=True, help_text="Null if it waits for a request.")
    done_at = serializers.DateTimeField(allow_null=True)
    error = serializers.CharField(help_text="Of its last job.")


def with_progress(found: list[Job]) -> list[Job]:
    for progress in jobs.of(found):
        vars(progress.job)["progress"] = progress
    return found


class Jobs(Resource):
    """Work that belongs to no run: exports, purges, backups, retention and loading."""

    roles = dict.fromkeys(["list", "retrieve"], Role.OPERATOR)
    queryset = Job.objects.all()
    serializer_class = JobSerializer

    @extend_schema(parameters=[JobQuerySerializer], responses=JobSerializer(many=True))
    def list(self, request: Request) -> Response:
        """The newest first."""
        window = paging.newest_first(Job.objects.filter(**self.query(JobQuerySerializer)), *place(request))
        with_progress(window.items)
        return self.listed(window, JobSerializer)

    def retrieve(self, request: Request, pk: str) -> Response:
        """One job, with its progress."""
        return Response(JobSerializer(*with_progress([self.get_object()])).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop it. A purge is only put off."""
        return Response(JobSerializer(*with_progress([actions.cancel_job(self.user, self.get_object())])).data)


class Routines(Resource):
    """The kinds of job that start by themselves."""

    roles = {"list": Role.OPERATOR}
    lookup_field, lookup_value_regex = "name", "[-a-zA-Z0-9_]+"
    serializer_class = RoutineSerializer

    def list(self, request: Request) -> Response:
        """When each is due, and how its last job ended."""
        routines = jobs.routines()
        return self.listed(paging.Window(routines, count=len(routines)), RoutineSerializer)

    @extend_schema(request=None, responses={202: RoutineSerializer})
    @action(detail=True, methods=["post"])
    def run(self, request: Request, name: str) -> Response:
        """Make it due now."""
        actions.request_routine(self.user, name)
        return Response(RoutineSerializer(next(one for one in jobs.routines() if one.name == name)).data, 202)
