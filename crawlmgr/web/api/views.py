"""The base of the API's views."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar, cast

from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.openapi import AutoSchema
from rest_framework import serializers, viewsets
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role, User
from crawlmgr.web.api import pagination, parameters
from crawlmgr.web.paging import Window

SerializerClass = type[serializers.Serializer[Any]]


class OneObjectSchema(AutoSchema):
    """For a route without an id whose answer is one object, and not a page of a list."""

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False


class Resource(viewsets.GenericViewSet[Any]):
    roles: ClassVar[Mapping[str, Role]] = {}  # the least role by action; any other action is for admins
    counted = False  # its list is short enough to count
    lookup_value_regex = "[0-9]{1,18}"
    http_method_names = ["get", "post", "put", "patch", "delete", "head"]

    @property
    def filter_backends(self) -> list[Any]:  # type: ignore[override]
        """A route for one object has parameters of its own, which are no filters."""
        return [DjangoFilterBackend] if hasattr(self, "filterset_class") and not self.detail else []

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Always JSON or a file, whatever the client accepts. This leaves `format` free to name a file's format."""
        return JSONRenderer(), JSONRenderer.media_type

    def body(self, serializer: SerializerClass) -> dict[str, Any]:
        return self._checked(serializer, self.request.data)

    def query(self, serializer: SerializerClass) -> dict[str, Any]:
        parameters.note(self.request, serializer().fields)
        return self._checked(serializer, self.request.query_params)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        if request.query_params and response.status_code < 300:
            parameters.note(request, self.filterset_class.base_filters if self.filter_backends else ())  # type: ignore[attr-defined]
            if warnings := parameters.warnings(request):
                response["Warning"] = ", ".join(f"299 crawlmgr {json.dumps(warning)}" for warning in warnings)
                if isinstance(getattr(response, "data", None), dict):
                    response.data = {**response.data, "warnings": warnings}
        return super().finalize_response(request, response, *args, **kwargs)

    def listed(self, window: Window[Any], serializer: SerializerClass) -> Response:
        results = serializer(window.items, many=True, context=self.get_serializer_context()).data
        return pagination.respond(self.request, window, results)

    def _checked(self, serializer: SerializerClass, data: Any) -> dict[str, Any]:
        given = serializer(data=data, context=self.get_serializer_context())
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)
