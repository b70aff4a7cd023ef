"""The feed of changes in all sites."""

from contextlib import nullcontext
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from analytics.datasets.recipe import Recipe, chunk_size
from analytics.search.searches import ANY, PURPOSES
from crawlmgr.accounts.models import Role
from crawlmgr.engine.training.hub import HUB_NAME
from crawlmgr.web import waiting
from crawlmgr.web.api.errors import blaming
from crawlmgr.web.api.views import OneObjectSchema, Resource

MAX_LIMIT = 1000


class CursorTooOld(exceptions.APIException):
    status_code = 410
    default_code = "cursor_too_old"


class FeedQuerySerializer(serializers.Serializer[Any]):
    cursor = serializers.CharField(default="", allow_blank=True, help_text="Without one, everything counts as added.")
    tag = serializers.CharField(default="", allow_blank=True, help_text="Only sites with this tag.")
    site = serializers.SlugField(default="", allow_blank=True, help_text="Only this site.")
    limit = serializers.IntegerField(default=200, min_value=1, max_value=MAX_LIMIT, help_text="About so many changes.")
    purpose = serializers.ChoiceField(PURPOSES, default=ANY, help_text="What is reserved against it is left out.")
    chunks = serializers.BooleanField(default=False, help_text="Chunks instead of records.")
    chunk_size = serializers.IntegerField(default=None, max_value=10**9)
    chunk_overlap = serializers.IntegerField(default=0)
    tokenizer = serializers.CharField(default="", allow_blank=True, help_text="Sizes are then in its tokens.")
    vectors = serializers.BooleanField(default=False, help_text="Each chunk's embedding.")


class FeedSerializer(serializers.Serializer[Any]):
    results = serializers.ListField(
        child=serializers.DictField(), help_text="Records or chunks, each with its `change`."
    )
    cursor = serializers.CharField(help_text="Keep it once these are applied.")
    next = serializers.CharField(allow_null=True, help_text="Null when there is nothing more for now.")


class Feed(Resource):
    roles = {"list": Role.VIEWER}
    pagination_class = None
    schema = OneObjectSchema()

    @extend_schema(parameters=[FeedQuerySerializer], responses=FeedSerializer)
    def list(self, request: Request) -> Response:
        """What was added, changed and removed since a cursor. One that is too old gives 410."""
        from analytics.feed import pages

        asked = self.query(FeedQuerySerializer)
        if asked["tokenizer"] and not self.user.has_role(Role.OPERATOR):
            raise exceptions.PermissionDenied("Naming a tokenizer needs the operator role, as it may be downloaded.")
        if asked["tokenizer"] and not (HUB_NAME.fullmatch(asked["tokenizer"]) or self.user.has_role(Role.ADMIN)):
            raise exceptions.PermissionDenied("Only an admin may name a tokenizer by its path.")
        own = {name: asked[name] for name in ("tokenizer", "chunk_overlap", "vectors")}
        with blaming("chunks"):
            size = chunk_size(
                asked["chunk_size"], wanted=asked["chunks"] or any(own.values()), tokenizer=own["tokenizer"]
            )
            recipe = Recipe(purpose=asked["purpose"].replace(ANY, ""), chunk_size=size, **own)
        try:
            with waiting.turn() if recipe.vectors else nullcontext():
                page = pages.read(asked["cursor"], recipe, asked["limit"], tag=asked["tag"], site=asked["site"])
        except pages.WrongCursor as error:
            raise exceptions.ValidationError({"cursor": str(error)}) from None
        except pages.TooOld as error:
            raise CursorTooOld(str(error)) from None
        following = replace_query_param(request.build_absolute_uri(), "cursor", page.cursor) if page.has_more else None
        return Response({"results": list(map(vars, page.rows)), "cursor": page.cursor, "next": following})
