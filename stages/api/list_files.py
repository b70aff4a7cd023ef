"""Site lists in and out."""

from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.web.api.errors import blaming
from crawlmgr.web.api.views import Resource
from sites import downloads, lists
from sites.models import Site
from stages import actions


class ImportSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="CSV, TSV, xlsx, JSON, or one URL a line.")
    dry_run = serializers.BooleanField(default=False, help_text="Say what would happen, and change nothing.")
    skip_errors = serializers.BooleanField(default=False, help_text="Import the rows that have no problem.")


class ProblemSerializer(serializers.Serializer[Any]):
    row = serializers.IntegerField()
    column = serializers.CharField()
    message = serializers.CharField()


class ImportPlanSerializer(serializers.Serializer[Any]):
    applied = serializers.BooleanField()
    added = serializers.ListField(child=serializers.CharField(), help_text="Slugs.")
    changed = serializers.ListField(child=serializers.CharField(), help_text="Slugs.")
    unchanged = serializers.IntegerField()
    problems = ProblemSerializer(many=True)
    ignored_columns = serializers.ListField(child=serializers.CharField())
    notes = serializers.ListField(child=serializers.CharField())


class ListFormatSerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField(downloads.FORMATS, default="csv")


class SiteLists(Resource):
    roles = {"export": Role.VIEWER, "import_": Role.OPERATOR}

    @extend_schema(
        parameters=[ListFormatSerializer], responses={(200, "application/octet-stream"): OpenApiTypes.BINARY}
    )
    @action(detail=False)
    def export(self, request: Request) -> StreamingHttpResponse:
        """Every site with all its options, in a form that can be imported again."""
        return downloads.site_list(Site.lasting(), self.query(ListFormatSerializer)["format"])

    @extend_schema(request=ImportSerializer, responses=ImportPlanSerializer)
    @action(detail=False, methods=["post"], url_path="import", url_name="import", parser_classes=[MultiPartParser])
    def import_(self, request: Request) -> Response:
        """Add or change sites from a list. A list with problems changes nothing, unless `skip_errors` is set."""
        given = self.body(ImportSerializer)
        file = given.pop("file")
        with blaming("file"):
            plan, applied = actions.import_list(file.read(lists.MAX_BYTES + 1), file.name, self.user, **given)
        if not applied and not given["dry_run"]:
            raise serializers.ValidationError({"file": [str(problem) for problem in plan.problems]})
        slugs = {name: [change.site.slug for change in getattr(plan, name)] for name in ("added", "changed")}
        summary = vars(plan) | slugs | {"applied": applied, "unchanged": len(plan.unchanged)}
        return Response(ImportPlanSerializer(summary).data)
