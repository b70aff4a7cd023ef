"""Lists come as `results`, with the URL of the `next` ones."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import pagination, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from crawlmgr.web import paging
from crawlmgr.web.api import parameters

MAX_SIZE = 500


class _Place(serializers.Serializer[Any]):
    cursor = serializers.CharField(default="", allow_blank=True)
    page_size = serializers.IntegerField(default=paging.SIZE, min_value=1, max_value=MAX_SIZE)


def place(request: Request) -> tuple[str, int]:
    """The cursor and size that the client asks for."""
    asked = _Place(data=request.query_params)
    parameters.note(request, asked.fields)
    asked.is_valid(raise_exception=True)
    return asked.validated_data["cursor"], asked.validated_data["page_size"]


def respond(request: Request, window: paging.Window[Any], results: Any) -> Response:
    following = replace_query_param(request.build_absolute_uri(), "cursor", window.next) if window.next else None
    return Response({"count": window.count, "next": following, "results": results})


class Pagination(pagination.BasePagination):
    def paginate_queryset(self, queryset: QuerySet[Any], request: Request, view: Any = None) -> list[Any]:  # type: ignore[override]
        self.request, self.window = request, paging.newest_first(queryset, *place(request))
        if view.counted:
            self.window.count = queryset.count()
        return self.window.items

    def get_paginated_response(self, data: Any) -> Response:
        return respond(self.request, self.window, data)

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {
            "count": {"type": "integer", "nullable": True, "description": "Null where counting would be slow."},
            "next": {"type": "string", "nullable": True, "description": "The URL of what follows; null at the end."},
            "results": schema,
        }
        return {"type": "object", "required": list(properties), "properties": properties}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        size = {"type": "integer", "minimum": 1, "maximum": MAX_SIZE, "default": paging.SIZE}
        return [
            {"name": "cursor", "in": "query", "description": "As given in `next`.", "schema": {"type": "string"}},
            {"name": "page_size", "in": "query", "schema": size},
        ]
