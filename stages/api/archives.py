"""Importing the archives of other crawlers."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.engine.policy.opt_outs import Purpose
from crawlmgr.web.api.views import Resource
from stages.api.jobs import JobSerializer, with_progress
from stages.importing import job as imports


def _texts(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), default=list, help_text=help_text)


class ArchivesSerializer(serializers.Serializer[Any]):
    file = serializers.ListField(
        child=serializers.FileField(), allow_empty=False, help_text="WARC or WACZ; one or more."
    )
    sites = _texts("Existing sites that may be added to. Any other is left alone.")
    hosts = _texts("Only these, with their subdomains.")
    min_pages = serializers.IntegerField(default=1, min_value=1, help_text="A host that has fewer is left out.")
    tags = _texts("For the new sites.")
    purpose = serializers.ChoiceField(
        list(map(str, Purpose)), default="", allow_blank=True, help_text="Of the new sites."
    )


class Archives(Resource):
    roles = {"create": Role.OPERATOR}
    parser_classes = [MultiPartParser]

    @extend_schema(request=ArchivesSerializer, responses={202: JobSerializer})
    def create(self, request: Request) -> Response:
        """Make a site of each host in these archives, and extract its pages. The answer is the job that does it."""
        given = self.body(ArchivesSerializer)
        uploads = [(file.name, file.file) for file in given.pop("file")]
        job = imports.start_from_uploads(uploads, imports.Choices(**given), str(self.user))
        return Response(JobSerializer(*with_progress([job])).data, 202)
