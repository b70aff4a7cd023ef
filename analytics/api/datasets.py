"""Datasets, and the exports of single files, which take a recipe's options too."""

import json
from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analytics.api.options import Strict, with_fields
from analytics.datasets import downloads, funnel, operations, options
from analytics.datasets.build import job
from analytics.datasets.options import Group
from analytics.models import Dataset
from crawlmgr.accounts.models import Role
from crawlmgr.web.api.errors import blaming
from crawlmgr.web.api.pagination import place
from crawlmgr.web.api.views import Resource
from crawlmgr.web.downloads import attachment
from stages.api import records
from stages.reporting import jobs


class _Overwriting(Strict):
    overwrite = serializers.BooleanField(default=False, help_text="Replace the dataset that is in the place.")


_FOR_FILES = options.of_groups(Group.FILTERS, Group.ROWS)
_UNSCHEDULED = [option for option in options.OPTIONS.values() if option.group != Group.SCHEDULE]
NewDatasetSerializer = with_fields("NewDatasetSerializer", _Overwriting, _UNSCHEDULED)
NewExportSerializer = with_fields("NewExportSerializer", records.NewExportSerializer, _FOR_FILES)


class DatasetSerializer(serializers.ModelSerializer[Dataset]):
    recipe = serializers.CharField(allow_null=True, read_only=True)
    status = serializers.SerializerMethodField()
    progress = serializers.SerializerMethodField(help_text="How far it is, while it is being built.")

    class Meta:
        model = Dataset
        fields = [
            *("id", "recipe", "status", "progress", "detail", "destination", "sites", "snapshots", "settings"),
            *("records", "size", "created_by", "created_at", "finished_at"),
        ]

    def get_status(self, dataset: Dataset) -> str:
        return Dataset.Status.WITHDRAWN if operations.is_withdrawn(dataset) else dataset.status

    def get_progress(self, dataset: Dataset) -> str | None:
        return jobs.in_words(job.job_of(dataset)) if dataset.status == Dataset.Status.BUILDING else None


class DatasetInFullSerializer(DatasetSerializer):
    funnel = serializers.SerializerMethodField(help_text="Each step, with what its rules dropped and what was left.")
    manifest = serializers.SerializerMethodField()

    class Meta(DatasetSerializer.Meta):
        fields = [*DatasetSerializer.Meta.fields, "funnel", "manifest"]

    def get_funnel(self, dataset: Dataset) -> list[dict[str, Any]]:
        return [vars(stage) for stage in funnel.of(dataset)] if dataset.pieces else []

    def get_manifest(self, dataset: Dataset) -> dict[str, Any] | None:
        return dict(json.loads(dataset.manifest)) if dataset.manifest else None


class FatesQuerySerializer(serializers.Serializer[Any]):
    rule = serializers.CharField(default="", help_text="Those that it dropped; or `kept`, or `read`.")
    step = serializers.CharField(default="", help_text="Those that this step of the funnel dropped.")
    after = serializers.CharField(default="", help_text="Those that were left after this step.")
    split = serializers.CharField(default="")
    site = serializers.CharField(default="")
    chunks = serializers.BooleanField(default=False, help_text="The chunks that kept records have lost.")


class DatasetFateSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    url = serializers.CharField()
    site = serializers.CharField(source="source")
    language = serializers.CharField()
    split = serializers.CharField(help_text="Empty if it was dropped.")
    rule = serializers.CharField()
    value = serializers.FloatField(allow_null=True)
    match = serializers.CharField()
    duplicate_of = serializers.CharField(allow_null=True)
    duplicate_url = serializers.CharField(allow_null=True)
    why = serializers.CharField()


class FileQuerySerializer(serializers.Serializer[Any]):
    path = serializers.CharField(default="", help_text="One file, as the manifest names it. By default, all as a ZIP.")


class Datasets(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """The builds of recipes, saved or not."""

    roles = dict.fromkeys(["list", "retrieve", "records", "download"], Role.VIEWER) | dict.fromkeys(
        ["create", "cancel", "destroy"], Role.OPERATOR
    )
    queryset = Dataset.listed().select_related("recipe")
    counted = True

    def get_serializer_class(self) -> type[DatasetSerializer]:
        return DatasetSerializer if self.action == "list" else DatasetInFullSerializer

    @extend_schema(request=NewDatasetSerializer, responses={202: DatasetInFullSerializer})
    def create(self, request: Request) -> Response:
        """Build a recipe without saving it. Ask for the dataset until it is `ready`."""
        asked = self.body(NewDatasetSerializer)
        with blaming("non_field_errors"):
            operations.permit(self.user, given := options.cleaned(asked))
            operations.check(given)
        dataset = operations.build_unsaved(given, str(self.user), overwrite=asked["overwrite"])
        return Response(self.get_serializer(dataset).data, 202)

    def destroy(self, request: Request, pk: str) -> Response:
        """With its files, if they are in crawlmgr's storage."""
        operations.permit_deleting(self.user, dataset := self.get_object())
        operations.delete(dataset, str(self.user))
        return Response(status=204)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop its build. Any earlier dataset stays as it was."""
        operations.cancel(self.get_object(), str(self.user))
        return Response(self.get_serializer(self.get_object()).data)

    @extend_schema(parameters=[FatesQuerySerializer], responses=DatasetFateSerializer(many=True))
    @action(detail=True)
    def records(self, request: Request, pk: str) -> Response:
        """The records behind a number of its funnel, each with its fate."""
        wanted = funnel.Wanted(**self.query(FatesQuerySerializer))
        return self.listed(funnel.records(self.get_object(), wanted, *place(request)), DatasetFateSerializer)

    @extend_schema(parameters=[FileQuerySerializer], responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True)
    def download(self, request: Request, pk: str) -> StreamingHttpResponse:
        """Its files."""
        return attachment(*downloads.named(self.get_object(), self.query(FileQuerySerializer)["path"]))


class Exports(records.Exports):
    """Files of published records. Each is kept for a day."""

    @extend_schema(
        request=NewExportSerializer, responses={201: records.ExportSerializer, 202: records.ExportSerializer}
    )
    def create(self, request: Request) -> Response:
        """A small export is ready at once (201). A large one is built in the background (202): ask for its status."""
        asked = self.body(NewExportSerializer)
        with blaming("non_field_errors"):
            given = options.cleaned({option.name: asked.get(option.name) for option in _FOR_FILES})
            operations.permit(self.user, given)
            operations.check(given)
        export = operations.export(self.user, asked["sites"], asked["format"], given)
        return Response(self.get_serializer(export).data, 201 if export.finished_at else 202)
