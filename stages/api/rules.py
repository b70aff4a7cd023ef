"""Field rules, tried on a site's stored pages."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.web.api.views import Resource
from sites import editing
from sites.api.options import SiteOptionsSerializer
from sites.models import Site
from stages.api.run_serializers import ReasonSerializer
from stages.on_demand import rule_previews


class RulesSerializer(SiteOptionsSerializer):
    """A rule or selector that is left out stays as the site has it."""

    site = serializers.SlugRelatedField("slug", queryset=Site.objects.all())
    url = serializers.CharField(default="", allow_blank=True, help_text="A stored page's URL, or a part of some.")
    aliases = {}

    class Meta:
        model = Site
        fields = ["site", "url", *rule_previews.OPTIONS]


class TriedItemSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        """Not declared as attributes, since `fields` is a serializer's own."""
        return {
            "text": serializers.CharField(help_text="Its start."),
            "fields": serializers.DictField(),
            "invalid": serializers.CharField(help_text="How it breaks the rules, if it does."),
        }


class TrialSerializer(ReasonSerializer):
    url = serializers.CharField()
    detail = serializers.CharField()
    records = serializers.IntegerField()
    invalid = serializers.IntegerField()
    items = TriedItemSerializer(many=True, help_text="Some of them, valid or not.")


class RulePreviewSerializer(serializers.Serializer[Any]):
    pages = TrialSerializer(many=True)
    cut_short = serializers.CharField(help_text="Why the preview ended early, if it did.")


class RulePreviews(Resource):
    roles = {"create": Role.OPERATOR}

    @extend_schema(request=RulesSerializer, responses=RulePreviewSerializer)
    def create(self, request: Request) -> Response:
        """Try rules on a few stored pages. Nothing is saved, and the site is not asked."""
        given = self.body(RulesSerializer)
        site, url = given.pop("site"), given.pop("url")
        return Response(RulePreviewSerializer(rule_previews.preview(editing.edited(site, given, self.user), url)).data)
