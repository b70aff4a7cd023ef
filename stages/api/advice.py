"""Advice: listing it, and applying or dismissing it for one site or many."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from crawlmgr.accounts.models import Role
from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.web.api.views import Resource
from stages.advising import applying, keeping
from stages.api.run_serializers import RunSerializer, described
from stages.api.site_serializers import MAX_SLUGS, AdviceSerializer
from stages.models import Advice
from stages.reporting.filters import AdviceFilter


class AdviceChoiceSerializer(serializers.Serializer[Any]):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62), allow_empty=False, max_length=MAX_SLUGS
    )


class AdviceOutcomeSerializer(serializers.Serializer[Any]):
    sites = serializers.IntegerField(help_text="How many sites it was done to.")
    refused = serializers.DictField(child=serializers.CharField(), help_text="By slug, why its advice is still open.")
    not_open = serializers.IntegerField(help_text="How many of the ids named no open advice.")


class OpenAdvice(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """Open advice, the newest first: for each site, the one change that would give what was probably meant."""

    roles = {
        **dict.fromkeys(["list", "retrieve"], Role.VIEWER),
        **dict.fromkeys(["apply", "dismiss", "apply_many", "dismiss_many"], Role.OPERATOR),
    }
    serializer_class = AdviceSerializer
    filterset_class = AdviceFilter
    counted = True

    def get_queryset(self) -> Any:
        return keeping.all_open()

    @extend_schema(request=None, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def apply(self, request: Request, pk: str) -> Response:
        """Make the change, and run the site again."""
        applied = applying.apply([self.get_object()], self.user)
        if applied.refused:
            raise Refused(*applied.refused.values())
        return Response(described(applied.runs[0]), 202)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, pk: str) -> Response:
        """The site gets no more advice of this kind."""
        applying.dismiss([self.get_object()], self.user)
        return Response(status=204)

    @extend_schema(operation_id="advice_apply_many", request=AdviceChoiceSerializer, responses=AdviceOutcomeSerializer)
    @action(detail=False, methods=["post"], url_path="apply")
    def apply_many(self, request: Request) -> Response:
        """Apply each, as far as its site can be changed."""
        chosen, not_open = self._chosen()
        applied = applying.apply(chosen, self.user)
        return Response({"sites": len(applied.runs), "refused": applied.refused, "not_open": not_open})

    @extend_schema(
        operation_id="advice_dismiss_many", request=AdviceChoiceSerializer, responses=AdviceOutcomeSerializer
    )
    @action(detail=False, methods=["post"], url_path="dismiss")
    def dismiss_many(self, request: Request) -> Response:
        """Dismiss each."""
        chosen, not_open = self._chosen()
        return Response({"sites": applying.dismiss(chosen, self.user), "refused": {}, "not_open": not_open})

    def _chosen(self) -> tuple[list[Advice], int]:
        ids = set(self.body(AdviceChoiceSerializer)["ids"])
        chosen = [one for chunk in database.chunks(sorted(ids)) for one in keeping.all_open().filter(id__in=chunk)]
        return chosen, len(ids) - len(chosen)
