"""Ranked search, and its index."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from analytics.search import operations, searches, status
from analytics.search.searches import Search
from crawlmgr.accounts.models import Role
from crawlmgr.web.api.errors import blaming
from crawlmgr.web.api.views import OneObjectSchema, Resource
from sites.models import Site


class SearchSerializer(serializers.Serializer[Any]):
    q = serializers.CharField(
        default="", allow_blank=True, help_text='A question or words, with any "phrase" and -word.'
    )
    site = serializers.ListField(
        child=serializers.SlugField(allow_blank=True),
        default=list,
        max_length=100,
        help_text="A slug. May be repeated.",
    )
    tag = serializers.CharField(default="", allow_blank=True, help_text="Only sites with this tag.")
    language = serializers.CharField(default="", allow_blank=True)
    since = serializers.DateField(default=None, help_text="By the page's own date, or else the day of its fetch.")
    until = serializers.DateField(default=None)
    purpose = serializers.ChoiceField(
        searches.PURPOSES, default="retrieval", help_text="What is reserved against it is left out."
    )
    limit = serializers.IntegerField(default=10, min_value=1, max_value=searches.MAX_LIMIT)
    offset = serializers.IntegerField(default=0, min_value=0, max_value=searches.MAX_OFFSET)
    per_page = serializers.IntegerField(
        default=1, min_value=1, max_value=searches.MAX_LIMIT, help_text="The most hits of one page."
    )


class HitSerializer(serializers.Serializer[Any]):
    url = serializers.CharField()
    anchor = serializers.CharField(help_text="The fragment that leads to the passage, if there is one.")
    title = serializers.CharField()
    headings = serializers.CharField(help_text="Those that the passage stands under, as `Guide > Contact`.")
    text = serializers.CharField(help_text="The passage, as Markdown.")
    score = serializers.FloatField(help_text="Comparable only within one search.")
    record_id = serializers.CharField()
    chunk_id = serializers.CharField()
    site = serializers.CharField()
    language = serializers.CharField()
    date = serializers.CharField()


class HitsSerializer(serializers.Serializer[Any]):
    results = HitSerializer(many=True)
    next = serializers.CharField(allow_null=True)
    notes = serializers.ListField(child=serializers.CharField(), help_text="Such as that the index is behind.")


class IndexSerializer(serializers.Serializer[Any]):
    sites = serializers.IntegerField(help_text="That have published.")
    behind = serializers.IntegerField(help_text="Sites whose latest records are not all indexed.")
    chunks = serializers.IntegerField()
    model = serializers.CharField(help_text="Of the embeddings, if any.")
    unembedded = serializers.IntegerField(help_text="Sites whose latest records are not all embedded.")
    error = serializers.CharField(help_text="Why the last job failed.")


class Searching(Resource):
    roles = {"list": Role.VIEWER, "index": Role.VIEWER, "rebuild": Role.OPERATOR}
    pagination_class = None
    schema = OneObjectSchema()

    @extend_schema(parameters=[SearchSerializer], responses=HitsSerializer)
    def list(self, request: Request) -> Response:
        """The passages that best answer a question, one for each page."""
        from analytics.search.finding import find

        asked = self.query(SearchSerializer)
        slugs = tuple(get_object_or_404(Site, slug=slug).slug for slug in asked.pop("site") if slug)
        with blaming("language"):
            search = Search(asked.pop("q"), slugs, **asked)
        found, following = find(search), search.offset + search.limit
        has_next = found.has_more and following <= searches.MAX_OFFSET
        next_url = replace_query_param(request.build_absolute_uri(), "offset", following) if has_next else None
        return Response(HitsSerializer({"results": found.hits, "next": next_url, "notes": found.notes}).data)

    @extend_schema(responses=IndexSerializer)
    @action(detail=False)
    def index(self, request: Request) -> Response:
        """How far the index has come."""
        return Response(IndexSerializer(status.of()).data)

    @extend_schema(request=None, responses={202: IndexSerializer})
    @action(detail=False, methods=["post"])
    def rebuild(self, request: Request) -> Response:
        """Build the index anew, in the background."""
        operations.rebuild(str(self.user))
        return Response(IndexSerializer(status.of()).data, 202)
