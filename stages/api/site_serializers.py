"""Sites, choices of sites, and previews as JSON."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from sites import editing
from sites.api.options import BulkOptionsSerializer, Lines, SiteOptionsSerializer
from sites.models import Site
from sites.schedules import Frequency
from stages.advising import keeping
from stages.api.run_serializers import ReasonSerializer
from stages.models import Advice
from stages.reporting import site_status
from stages.reporting.filters import SiteFilter

MAX_SLUGS = 20_000


class SuggestionSerializer(serializers.ModelSerializer[Advice]):
    change = serializers.SerializerMethodField(help_text="The option and the value, in words.")

    class Meta:
        model = Advice
        fields = ["kind", "text", "change", "option", "value"]

    def get_change(self, advice: Advice) -> str:
        return keeping.change(advice)


class AdviceSerializer(SuggestionSerializer):
    site = serializers.CharField(source="site.slug")

    class Meta:
        model = Advice
        fields = ["id", "site", "run", "created_at", *SuggestionSerializer.Meta.fields]


class SiteSerializer(SiteOptionsSerializer):
    status = serializers.SerializerMethodField(help_text="`never`, `paused`, or the status of its latest run.")
    concern = serializers.ChoiceField(
        site_status.Concern.choices, allow_blank=True, read_only=True, help_text="Why it needs attention, if it does."
    )
    latest_run = serializers.SerializerMethodField()
    records = serializers.SerializerMethodField(help_text="In its published snapshot.")
    secrets = serializers.SerializerMethodField(help_text="The names of the write-only options that are set.")

    class Meta:
        model = Site
        fields = [
            *("id", *editing.NAMES, "added_at", "next_run_at", "expires_at"),
            *("status", "concern", "latest_run", "records", "secrets"),
        ]

    def get_secrets(self, site: Site) -> list[str]:
        return [name for name in editing.SECRETS if getattr(site, name)]

    def get_status(self, site: Site) -> str:
        return site_status.status_of(site)

    def get_latest_run(self, site: Site) -> int | None:
        return run.pk if (run := site_status.latest_run(site)) else None

    def get_records(self, site: Site) -> int:
        return site_status.records(site)


class HoldingsSerializer(serializers.Serializer[Any]):
    runs = serializers.IntegerField()
    unfinished_runs = serializers.IntegerField()
    records = serializers.IntegerField()
    files = serializers.IntegerField()
    bytes = serializers.IntegerField()


class LeftOutSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(help_text="The start of a block that the extractor alone would keep.")
    pages = serializers.IntegerField(help_text="Of those sampled.")


class TemplateSerializer(serializers.Serializer[Any]):
    created_at = serializers.DateTimeField()
    sampled = serializers.IntegerField(help_text="The pages that it was learnt from.")
    left_out = LeftOutSerializer(source="examples", many=True)


class RunNowSerializer(serializers.Serializer[Any]):
    full = serializers.BooleanField(default=False, help_text="Download every page, changed or not.")


class ChoiceSerializer(serializers.Serializer[Any]):
    """The sites that meet all that is given. To choose every site, say `all`."""

    sites = serializers.ListField(
        child=serializers.SlugField(), required=False, allow_empty=False, max_length=MAX_SLUGS, help_text="Slugs."
    )
    search = serializers.CharField(required=False)
    tag = serializers.CharField(required=False)
    frequency = serializers.ChoiceField(Frequency.choices, required=False)
    status = serializers.ChoiceField(site_status.Status.choices, required=False)
    all = serializers.BooleanField(default=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Puts the sites themselves in `sites`."""
        # A misspelt condition would choose more sites than were meant.
        if unknown := sorted(self.initial_data.keys() - self.fields.keys()):
            raise serializers.ValidationError(dict.fromkeys(unknown, "There is no such field."))
        conditions = {name: attrs.pop(name) for name in SiteFilter.base_filters if name in attrs}
        if not attrs.pop("all") and not conditions and "sites" not in attrs:
            raise serializers.ValidationError("Name `sites`, give a condition such as `tag`, or set `all`.")
        sites: QuerySet[Site] = SiteFilter(conditions, Site.objects.all() if attrs.get("sites") else Site.lasting()).qs
        if slugs := attrs.get("sites"):
            if missing := set(slugs) - set(Site.objects.filter(slug__in=slugs).values_list("slug", flat=True)):
                raise serializers.ValidationError({"sites": f"There is no site {min(missing)!r}."})
            sites = sites.filter(slug__in=slugs)
        return attrs | {"sites": sites}


class BulkRunSerializer(ChoiceSerializer, RunNowSerializer):
    pass


class BulkTagSerializer(ChoiceSerializer):
    add = Lines(required=False)
    remove = Lines(required=False)


class BulkChangeSerializer(ChoiceSerializer):
    options = BulkOptionsSerializer()


class AffectedSerializer(serializers.Serializer[Any]):
    sites = serializers.IntegerField(help_text="How many sites it was done to.")


class RecordSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        """Not declared as attributes, since `source` and `fields` are a serializer's own."""
        texts = ("id", "text", "source", "url", "title", "language", "fetched_at", "content_hash")
        return {
            **{name: serializers.CharField() for name in texts},
            "metadata": serializers.DictField(child=serializers.CharField()),
            "fields": serializers.DictField(),
        }


class RobotsVerdictSerializer(serializers.Serializer[Any]):
    url = serializers.CharField()
    allowed = serializers.BooleanField()
    was_read = serializers.BooleanField(help_text="If not, it has forbidden nothing: `detail` says what failed.")
    detail = serializers.CharField()
    crawl_delay = serializers.FloatField()


class ListingSampleSerializer(ReasonSerializer):
    url = serializers.CharField()
    detail = serializers.CharField()
    urls = serializers.IntegerField()


class PageSampleSerializer(ReasonSerializer):
    url = serializers.CharField()
    detail = serializers.CharField()
    records = RecordSerializer(many=True)


class PreviewSerializer(serializers.Serializer[Any]):
    robots = RobotsVerdictSerializer(allow_null=True)
    listings = ListingSampleSerializer(many=True, help_text="Sitemaps and feeds.")
    pages = PageSampleSerializer(many=True)
    advice = SuggestionSerializer(allow_null=True, help_text="As far as the start page shows it.")
    cut_short = serializers.CharField(help_text="Why the preview ended early, if it did.")
