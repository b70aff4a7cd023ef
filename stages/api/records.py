"""Records and exports."""

from typing import Any

from django.http import Http404, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from crawlmgr.accounts.models import Role
from crawlmgr.web.api.pagination import place
from crawlmgr.web.api.views import Resource
from crawlmgr.web.downloads import attachment
from sites.models import Site
from stages.api.site_serializers import ChoiceSerializer, RecordSerializer
from stages.corpus import browsing, export_jobs
from stages.models import Export
from stages.reporting import filters, jobs


class RecordQuerySerializer(serializers.Serializer[Any]):
    site = serializers.SlugField(required=False, help_text="By default, all sites.")
    tag = serializers.CharField(required=False, help_text="Only sites with this tag.")
    search = serializers.CharField(default="", allow_blank=True, help_text="Words in the text, title or URL.")
    language = serializers.CharField(default="", allow_blank=True)


class NewExportSerializer(ChoiceSerializer):
    format = serializers.ChoiceField(export_jobs.FORMATS, default="jsonl")


class ExportSerializer(serializers.ModelSerializer[Export]):
    expires_at = serializers.DateTimeField(allow_null=True)
    download = serializers.SerializerMethodField(help_text="The file's URL, once it is ready.")
    progress = serializers.SerializerMethodField(help_text="How far it is, while it is being built.")

    class Meta:
        model = Export
        fields = [
            *("id", "label", "format", "status", "requested_by", "created_at", "finished_at", "expires_at"),
            *("count", "size", "detail", "download", "progress"),
        ]

    def get_progress(self, export: Export) -> str | None:
        return None if export.finished_at else jobs.of_export(export)

    def get_download(self, export: Export) -> str | None:
        ready = export.status == Export.Status.READY
        return reverse("export-download", [export.pk], request=self.context["request"]) if ready else None


class Records(Resource):
    roles = dict.fromkeys(["list", "one"], Role.VIEWER)

    @extend_schema(parameters=[RecordQuerySerializer], responses=RecordSerializer(many=True))
    def list(self, request: Request) -> Response:
        """Published records. A search reads for a quarter of a second, so follow `next` even after no results."""
        asked, sites = self.query(RecordQuerySerializer), Site.lasting()
        if "site" in asked:
            sites = Site.objects.filter(pk=get_object_or_404(Site, slug=asked["site"]).pk)
        if "tag" in asked:
            sites = filters.tagged(sites, asked["tag"])
        search = browsing.Search(asked["search"], asked["language"].lower())
        return self.listed(browsing.browse(sites, search, *place(request)), RecordSerializer)

    @extend_schema(responses=RecordSerializer)
    @action(detail=False, url_path="(?P<site>[-a-zA-Z0-9_]+)/(?P<id>[0-9a-f]+)", url_name="detail")
    def one(self, request: Request, site: str, id: str) -> Response:
        """One record of a site's published snapshot."""
        if (record := browsing.find(get_object_or_404(Site, slug=site), id)) is None:
            raise Http404("The site's published snapshot has no such record.")
        return Response(RecordSerializer(record).data)


class Exports(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """All but asking for one, which may take a recipe's options, and so is in `analytics`."""

    roles = dict.fromkeys(["list", "retrieve", "create", "download"], Role.VIEWER)
    queryset = Export.objects.defer("site_ids", "parts")
    serializer_class = ExportSerializer

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True)
    def download(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The file."""
        export = self.get_object()
        return attachment(str(export), export_jobs.content(export), export.size)
