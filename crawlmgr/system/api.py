"""Takedowns and backups, for admins."""

import difflib
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from crawlmgr.system.backups import listing, taking
from crawlmgr.system.takedown import operations, plans, wording
from crawlmgr.web.api.views import Resource
from crawlmgr.web.paging import Window
from stages.api.jobs import JobSerializer, with_progress
from stages.models import Tombstone


class TombstoneSerializer(serializers.ModelSerializer[Tombstone]):
    target = serializers.CharField(help_text="A page's URL, or a bare host name for a domain and all below it.")

    class Meta:
        model = Tombstone
        read_only_fields = [
            *("id", "is_domain", "copy_of", "relation", "everywhere", "sites", "records"),
            *("created_by", "created_at", "purged_at"),
        ]
        fields = ["target", "note", *read_only_fields]


class _Careful(serializers.Serializer[Any]):
    """To pass over a misspelt `dry_run` would remove something for good. Other unknown names are ignored."""

    def to_internal_value(self, data: Any) -> Any:
        options = ["dry_run", "spare_copies", "spare", "also"]
        for name in data if isinstance(data, Mapping) else ():
            if name not in self.fields and (meant := difflib.get_close_matches(name.lower(), options, 1, 0.7)):
                raise serializers.ValidationError(
                    {name: f"There is no such field here. Is it {meant[0]}, in the body?"}
                )
        return super().to_internal_value(data)


class NewTakedownSerializer(_Careful):
    target = serializers.CharField(help_text="A page's URL, or a bare host name for a domain and all below it.")
    note = serializers.CharField(default="", allow_blank=True)
    dry_run = serializers.BooleanField(default=False, help_text="Only say what would be removed.")
    spare_copies = serializers.BooleanField(default=False, help_text="Leave its exact duplicates on other sites.")
    spare = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="URLs that it redirects to, and that are to stay."
    )
    also = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        help_text="The URLs of listed copies on other sites that are to go.",
    )


class DryRunSerializer(_Careful):
    dry_run = serializers.BooleanField(default=False)


class CopySerializer(serializers.Serializer[Any]):
    site = serializers.CharField()
    url = serializers.CharField()
    relation = serializers.ChoiceField([Tombstone.Relation.EXACT.value, Tombstone.Relation.NEAR.value])


class PlanSerializer(serializers.Serializer[Any]):
    target = serializers.CharField()
    is_domain = serializers.BooleanField()
    records = serializers.IntegerField(help_text="All the published records that go.")
    records_by_site = serializers.DictField(
        child=serializers.IntegerField(), help_text="But for copies on other sites."
    )
    aliases = serializers.ListField(child=serializers.CharField(), help_text="Where it redirects to. They go too.")
    copies = CopySerializer(many=True, help_text="On the same sites. They go too.")
    taken_elsewhere = CopySerializer(many=True, help_text="Copies on other sites that go.")
    spared_elsewhere = CopySerializer(many=True, help_text="Copies on other sites that stay.")
    matches_nothing = serializers.BooleanField()
    is_whole = serializers.BooleanField(help_text="False if the search was cut short.")
    domain = serializers.CharField(help_text="For a front page: the target that would cover the whole site.")
    notes = serializers.ListField(child=serializers.CharField())


class TakedownSerializer(TombstoneSerializer):
    plan = PlanSerializer()

    class Meta(TombstoneSerializer.Meta):
        fields = [*TombstoneSerializer.Meta.fields, "plan"]


class BackupSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    taken_at = serializers.DateTimeField()
    is_whole = serializers.BooleanField()
    detail = serializers.CharField()


class RemainsSerializer(serializers.Serializer[Any]):
    exports = serializers.ListField(child=serializers.CharField())
    backups = serializers.ListField(child=serializers.CharField())
    versions = serializers.ListField(
        child=serializers.CharField(), help_text="What a versioned bucket would not erase."
    )


class Takedowns(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    queryset = Tombstone.objects.all()
    serializer_class = TombstoneSerializer

    @extend_schema(request=NewTakedownSerializer, responses={200: PlanSerializer, 201: TakedownSerializer})
    def create(self, request: Request) -> Response:
        """Readers and crawls honour it at once. `purged_at` is set when its stored copies are gone. It is for good."""
        given = self.body(NewTakedownSerializer)
        is_dry = self.query(DryRunSerializer)["dry_run"] or given["dry_run"]
        plan = plans.make(given["target"], operations.WEB_SECONDS, given["spare"], spare_copies=given["spare_copies"])
        choice = operations.choose(plan, spare_copies=given["spare_copies"], also=given["also"])
        shown = vars(plan) | {
            "matches_nothing": plan.matches_nothing,
            "domain": plan.domain,
            "records": choice.records(plan),
            "records_by_site": wording.records_by_site(plan),
            "taken_elsewhere": choice.taken,
            "spared_elsewhere": choice.spared,
            "notes": wording.notes(plan),
        }
        if is_dry:
            return Response(PlanSerializer(shown).data)
        tombstone = operations.carry_out(plan, choice, str(self.user), given["note"])
        vars(tombstone)["plan"] = shown
        return Response(TakedownSerializer(tombstone).data, 201)

    @extend_schema(responses=RemainsSerializer)
    @action(detail=True)
    def remains(self, request: Request, pk: str) -> Response:
        """The exports and backups that still hold it."""
        return Response(RemainsSerializer(operations.remains(self.get_object())).data)


class Backups(Resource):
    """Those in `CRAWLMGR_BACKUP_URL`. Restoring needs the command, as it needs an empty system."""

    serializer_class = BackupSerializer

    def list(self, request: Request) -> Response:
        """The newest first."""
        found = listing.in_place(listing.chosen_place(None))[::-1] if settings.BACKUP_URL else []
        return self.listed(Window(found, count=len(found)), BackupSerializer)

    @extend_schema(request=None, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Take one now. Afterwards, older ones go as they do on the schedule."""
        return Response(JobSerializer(*with_progress([taking.start(str(self.user), settings.BACKUP_KEEP)])).data, 202)


router = SimpleRouter()
router.register("backups", Backups, "backup")
router.register("takedowns", Takedowns, "takedown")
urlpatterns = router.urls
