"""A site's snapshots, and the changes between them."""

from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.web import paging
from crawlmgr.web.api.pagination import place
from crawlmgr.web.api.views import Resource
from sites.models import Site
from stages import actions
from stages.api.site_serializers import RecordSerializer
from stages.corpus.changes import Feed, Kind, between, difference, of_deleted
from stages.models import DeletedSite, Snapshot


class ConcernSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()
    samples = serializers.ListField(child=serializers.CharField(), help_text="URLs that show it.")


class SnapshotSerializer(serializers.ModelSerializer[Snapshot]):
    concerns = ConcernSerializer(many=True, help_text="Why it was held back.")

    class Meta:
        model = Snapshot
        fields = ["id", "run", "created_at", "published_at", "approved_by", "records", "duplicates", "concerns"]


class ComparisonSerializer(serializers.Serializer[Any]):
    before = serializers.IntegerField(required=False, help_text="A snapshot; by default, the one published earlier.")
    after = serializers.IntegerField(required=False, help_text="By default, the held one or else the published one.")
    run = serializers.IntegerField(required=False, help_text="Instead of `after`: the snapshot that this run made.")


class ApprovalSerializer(serializers.Serializer[Any]):
    snapshot = serializers.IntegerField(required=False, help_text="Refuse, if another one is held by now.")


class ChangeSerializer(serializers.Serializer[Any]):
    change = serializers.ChoiceField([kind.value for kind in Kind], source="kind")
    id = serializers.CharField()
    url = serializers.CharField()
    title = serializers.CharField()


class DifferenceSerializer(serializers.Serializer[Any]):
    before = RecordSerializer(allow_null=True)
    after = RecordSerializer(allow_null=True)
    difference = serializers.ListField(child=serializers.CharField(), help_text="The lines of a unified diff.")


class History(Resource):
    roles = {**dict.fromkeys(["snapshots", "changes", "change"], Role.VIEWER), "approve": Role.OPERATOR}
    lookup_field, lookup_value_regex = "slug", "[-a-zA-Z0-9_]+"

    @extend_schema(responses=SnapshotSerializer(many=True))
    @action(detail=True)
    def snapshots(self, request: Request, slug: str) -> Response:
        """The newest first."""
        return self.listed(paging.newest_first(self._site.snapshots.all(), *place(request)), SnapshotSerializer)

    @extend_schema(parameters=[ComparisonSerializer], responses=ChangeSerializer(many=True))
    @action(detail=True)
    def changes(self, request: Request, slug: str) -> Response:
        """The records that were added, changed or removed between two snapshots. A deleted site has lost all."""
        deleted = None if Site.objects.filter(slug=slug).exists() else DeletedSite.objects.filter(slug=slug).last()
        found = of_deleted(deleted, self.query(ComparisonSerializer).get("before")) if deleted else self._feed().changes
        return self.listed(paging.of_list(found, *place(request)), ChangeSerializer)

    @extend_schema(parameters=[ComparisonSerializer], responses=DifferenceSerializer)
    @action(detail=True, url_path="changes/(?P<record_id>[0-9a-f]+)")
    def change(self, request: Request, slug: str, record_id: str) -> Response:
        """One record in both snapshots, and the difference."""
        before, after = self._feed().versions(record_id)
        if not (before or after):
            raise Http404("Neither snapshot has such a record.")
        answer = {"before": before, "after": after, "difference": difference(before, after)}
        return Response(DifferenceSerializer(answer).data)

    @extend_schema(request=ApprovalSerializer, responses=SnapshotSerializer)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, slug: str) -> Response:
        """Publish the snapshot that was held back as degraded."""
        named = self.body(ApprovalSerializer).get("snapshot")
        return Response(SnapshotSerializer(actions.approve(self.user, self._site, named)).data)

    @property
    def _site(self) -> Site:
        return get_object_or_404(Site, slug=self.kwargs["slug"])

    def _feed(self) -> Feed:
        return between(self._site, **self.query(ComparisonSerializer))
