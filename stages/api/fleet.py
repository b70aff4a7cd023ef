"""What the dashboard shows."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.web.api.views import Resource
from crawlmgr.web.paging import Window
from stages.models import Worker
from stages.reporting import overview, site_status

RUNS_GIVEN = 200


class QueueSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    waiting = serializers.IntegerField(help_text="Messages; without a broker, runs that wait for a slice.")
    consumers = serializers.IntegerField()


class RunQueueSerializer(serializers.Serializer[Any]):
    run = serializers.IntegerField(source="progress.run.pk")
    site = serializers.CharField(source="progress.run.site.slug")
    status = serializers.CharField(source="progress.run.status")
    stage = serializers.CharField(source="progress.run.stage")
    done = serializers.IntegerField(source="progress.done", help_text="Of the stage's inputs.")
    total = serializers.IntegerField(source="progress.total")
    per_second = serializers.FloatField(source="progress.per_second")
    seconds_left = serializers.FloatField(source="progress.seconds_left", allow_null=True)
    waiting = serializers.IntegerField()
    in_flight = serializers.IntegerField()
    retrying = serializers.IntegerField()


class QueuesSerializer(serializers.Serializer[Any]):
    broker = serializers.ChoiceField(["up", "down", "none"])
    detail = serializers.CharField(help_text="Why the broker is down.")
    queues = QueueSerializer(many=True)
    runs = RunQueueSerializer(many=True, help_text=f"Up to {RUNS_GIVEN} unfinished runs, those at work first.")


class WorkerSerializer(serializers.ModelSerializer[Worker]):
    alive = serializers.BooleanField()

    class Meta:
        model = Worker
        fields = ["name", "queues", "started_at", "seen_at", "alive"]


class SpanSerializer(serializers.Serializer[Any]):
    span = serializers.ChoiceField(list(overview.SPANS), default="hour")


class StepSerializer(serializers.Serializer[Any]):
    start = serializers.DateTimeField()
    pages = serializers.IntegerField()


class TotalsSerializer(serializers.Serializer[Any]):
    sites = serializers.IntegerField()
    needing_attention = serializers.IntegerField()
    unfinished_runs = serializers.IntegerField()
    records = serializers.IntegerField()
    tags = serializers.DictField(child=serializers.IntegerField(), help_text="With the number of sites that have each.")


@extend_schema(tags=["fleet"])
class Fleet(Resource):
    roles = dict.fromkeys(["totals", "queues", "workers", "throughput"], Role.VIEWER)

    @extend_schema(responses=TotalsSerializer)
    @action(detail=False)
    def totals(self, request: Request) -> Response:
        """The whole installation in a few numbers."""
        more = {"needing_attention": site_status.needing_attention(0)[1], "tags": dict(site_status.tags())}
        return Response(TotalsSerializer(overview.totals() | more).data)

    @extend_schema(responses=QueuesSerializer)
    @action(detail=False)
    def queues(self, request: Request) -> Response:
        """The broker's queues, and each unfinished run's progress and frontier. It answers while the broker is down."""
        return Response(QueuesSerializer(vars(overview.queues()) | {"runs": overview.run_queues(RUNS_GIVEN)}).data)

    @extend_schema(responses=WorkerSerializer(many=True))
    @action(detail=False)
    def workers(self, request: Request) -> Response:
        """The workers, and when each was last seen."""
        workers = list(overview.known_workers())
        return self.listed(Window(workers, count=len(workers)), WorkerSerializer)

    @extend_schema(parameters=[SpanSerializer], responses=StepSerializer(many=True))
    @action(detail=False)
    def throughput(self, request: Request) -> Response:
        """Pages fetched, in equal steps of time."""
        steps = overview.throughput(self.query(SpanSerializer)["span"])
        return self.listed(Window(steps, count=len(steps)), StepSerializer)
