"""URLs in, records out."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.engine.fetching.cache import MAX_AGE
from crawlmgr.web.api.views import Resource
from sites.api.options import Lines, SiteOptionsSerializer
from sites.models import Site
from stages import actions
from stages.api.site_serializers import PageSampleSerializer
from stages.on_demand import reads

OPTIONS = [
    *("delay", "purpose", "engine", "keep_links", "keep_images", "render", "ocr", "ocr_languages", "allow_private"),
    *("field_rules", "item_selector", "content_selector", "remove_selectors"),
]


class ReadSerializer(SiteOptionsSerializer):
    urls = Lines(allow_empty=False, max_length=reads.MAX_URLS)
    site = serializers.SlugRelatedField(
        "slug", queryset=Site.objects.all(), required=False, help_text="Read with its options and login."
    )
    max_age = serializers.IntegerField(
        default=MAX_AGE, min_value=0, max_value=10**9, help_text="Seconds for which a cached page is good enough."
    )
    aliases = {"url": "urls"}

    class Meta:
        model = Site
        fields = ["urls", "site", "max_age", *OPTIONS]


class ReadingSerializer(PageSampleSerializer):
    cached = serializers.BooleanField()


class ReadingsSerializer(serializers.Serializer[Any]):
    results = ReadingSerializer(many=True, help_text="One for each URL, in their order.")


class Reads(Resource):
    roles = {"create": Role.OPERATOR}

    @extend_schema(request=ReadSerializer, responses=ReadingsSerializer)
    def create(self, request: Request) -> Response:
        """Read URLs now and answer with their records. They join no site's corpus."""
        given = self.body(ReadSerializer)
        found = actions.read(self.user, given.pop("urls"), given.pop("site", None), given.pop("max_age"), given)
        return Response(ReadingsSerializer({"results": found}).data)
