"""Runs, their stages and their URLs as JSON."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from crawlmgr.engine.outcomes import Reason
from stages.execution.contract import all_stages
from stages.models import Run, StageRun
from stages.on_demand import waits
from stages.reporting import advice, progress, url_lists


class ReasonSerializer(serializers.Serializer[Any]):
    """For anything that has a `reason`."""

    reason = serializers.CharField(allow_null=True)
    outcome = serializers.SerializerMethodField()
    meaning = serializers.SerializerMethodField(help_text="The reason in words.")
    advice = serializers.SerializerMethodField(help_text="What would lead to another result.")

    def get_outcome(self, row: Any) -> str:
        return str(Reason(row.reason).outcome if row.reason else row.outcome)

    def get_meaning(self, row: Any) -> str:
        return Reason(row.reason).label if row.reason else ""

    def get_advice(self, row: Any) -> str:
        return advice.on(row.reason)


class StageRunSerializer(serializers.ModelSerializer[StageRun]):
    seconds = serializers.FloatField(allow_null=True)
    pending = serializers.IntegerField()
    outcomes = serializers.DictField(child=serializers.IntegerField())
    reasons = serializers.DictField(child=serializers.IntegerField())
    faults = serializers.DictField(child=serializers.IntegerField(), help_text="The invalid records by fault.")

    class Meta:
        model = StageRun
        fields = [
            *("stage", "attempt", "status", "server", "started_at", "finished_at", "seconds", "storage_path"),
            *("inputs", "pending", "outcomes", "reasons", "produced", "invalid", "faults", "started_by"),
        ]


class RunSerializer(serializers.ModelSerializer[Run]):
    site = serializers.CharField(source="site.slug")
    held = serializers.BooleanField(source="is_held", help_text="It succeeded, but its records were held back.")
    stages = serializers.SerializerMethodField(help_text="The latest attempt at each stage.")
    links = serializers.SerializerMethodField(help_text="Paths of its site's `records`, its `changes` and its `page`.")

    class Meta:
        model = Run
        fields = [
            *("id", "site", "status", "stage", "started_by", "full", "created_at", "finished_at"),
            *("reason", "detail", "held", "stages", "links"),
        ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._stage = StageRunSerializer()  # once, as building its fields costs more than using them

    @extend_schema_field(StageRunSerializer(many=True))
    def get_stages(self, run: Run) -> Any:
        return [self._stage.to_representation(stage_run) for stage_run in run.current_stage_runs().values()]

    def get_links(self, run: Run) -> dict[str, str]:
        return {
            "records": f"/api/v1/records/?site={run.site.slug}",
            "changes": f"/api/v1/sites/{run.site.slug}/changes/?run={run.pk}",
            "page": f"/admin/runs/{run.pk}/",
        }


class WaitSerializer(serializers.Serializer[Any]):
    wait = serializers.IntegerField(default=0, min_value=0, help_text=f"Seconds, of which {waits.MAX_SECONDS} count.")


def described(run: Run) -> Any:
    """As it stands now."""
    return RunSerializer(progress.with_counts(Run.objects.all()).get(pk=run.pk)).data


class NewRunSerializer(serializers.Serializer[Any]):
    site = serializers.CharField(help_text="A slug or start URL.")
    full = serializers.BooleanField(default=False, help_text="Download every page, changed or not.")


class RerunSerializer(serializers.Serializer[Any]):
    stage = serializers.ChoiceField(list(all_stages()))
    failed_only = serializers.BooleanField(default=False, help_text="Only for the URLs that failed in it.")


class UrlQuerySerializer(serializers.Serializer[Any]):
    stage = serializers.ChoiceField(list(all_stages()), default="fetch")
    outcome = serializers.ChoiceField(url_lists.SELECTIONS, required=False)
    reason = serializers.ChoiceField([reason.value for reason in Reason], required=False)


class UrlSerializer(ReasonSerializer):
    url = serializers.CharField(source="entry.url")
    detail = serializers.CharField()
    found_on = serializers.CharField(source="entry.found_on")
    depth = serializers.IntegerField(source="entry.depth")
    attempts = serializers.IntegerField(source="entry.attempts", help_text="Those that failed.")


class WhyQuerySerializer(serializers.Serializer[Any]):
    url = serializers.CharField()


class FateSerializer(ReasonSerializer):
    stage = serializers.CharField()
    detail = serializers.CharField()


class NoteSerializer(serializers.Serializer[Any]):
    dataset = serializers.IntegerField()
    name = serializers.CharField(help_text="Its recipe, or else its place.")
    kept = serializers.BooleanField()
    rule = serializers.CharField()
    detail = serializers.CharField()


class StorySerializer(serializers.Serializer[Any]):
    site = serializers.CharField(source="run.site.slug")
    run = serializers.IntegerField(source="run.pk")
    found_on = serializers.CharField(source="entry.found_on", allow_null=True)
    depth = serializers.IntegerField(source="entry.depth", allow_null=True)
    fates = FateSerializer(many=True)
    standing = serializers.CharField(help_text="Whether it is published, where this run's fates do not say so.")
    datasets = NoteSerializer(many=True, help_text="What the latest datasets did with its records.")
    note = serializers.CharField(
        help_text="Where it stands if it is pending or taken down, or why the run never met it."
    )


class FailureGroupSerializer(ReasonSerializer):
    stage = serializers.CharField()
    urls = serializers.IntegerField()
    sites = serializers.IntegerField()


class FailingSiteSerializer(serializers.Serializer[Any]):
    site = serializers.CharField(source="stage_run.run.site.slug")
    run = serializers.IntegerField(source="stage_run.run_id")
    stage = serializers.CharField(source="stage_run.stage")
    urls = serializers.IntegerField(source="count")
