"""Queries, saved queries, and a URL's latest content."""

import json
from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analytics.api.answers import RESPONSES, FormatSerializer, respond
from analytics.models import SavedQuery
from analytics.queries import lookup, running, saved
from analytics.queries.query import Among, Backend, Query
from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.web.api.views import Resource
from stages.api.site_serializers import RecordSerializer


def _texts(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False, max_length=2000, help_text=help_text)


def _text(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, help_text=help_text)


class QuerySerializer(serializers.Serializer[Any]):
    sites = _texts("Slugs or start URLs. By default, the sites that ask for analytics, or all if none does.")
    tags = _texts("Only sites with one of these tags.")
    runs = serializers.ListField(child=serializers.IntegerField(), required=False, help_text="Instead of the latest.")
    among = serializers.ChoiceField(
        list(map(str, Among)), required=False, help_text="If none is named: `all` sites, or those with `analytics`."
    )
    all_runs = serializers.BooleanField(required=False, help_text="A row for each record in each run that is kept.")
    where = _texts("Conditions that must all hold, such as `words >= 100`.")
    search = _text('Words in the title or text; also "a phrase" and -word.')
    group_by = _texts("Such as `language`, `fetched_at:month` or `words:100`.")
    measures = _texts("`count`, or `sum`, `avg`, `min` or `max` as in `avg:words`.")
    show = _texts("The columns of a list of records.")
    order = _text("Such as `title` or `words desc`.")
    sql = _text("Instead of a basic query: one SELECT from `records`, on DuckDB.")
    pipeline = serializers.JSONField(required=False, help_text="Or a list of aggregation stages, on MongoDB.")
    limit = serializers.IntegerField(required=False, help_text="Rows; by default, 100.")
    backend = serializers.ChoiceField(list(map(str, Backend)), required=False)

    def to_internal_value(self, data: Any) -> Any:
        """A misspelt name would otherwise quietly give the answer to another question."""
        if isinstance(data, dict) and (unknown := sorted(set(data) - set(self.fields))):
            raise serializers.ValidationError({unknown[0]: ["A query has no such part."]})
        return super().to_internal_value(data)

    def validate_pipeline(self, stages: Any) -> str:
        return stages if isinstance(stages, str) else json.dumps(stages)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        try:
            running.check(Query(**attrs))
        except Refused as error:
            raise serializers.ValidationError(str(error)) from None
        return attrs


class SavedQuerySerializer(serializers.ModelSerializer[SavedQuery]):
    name = serializers.CharField(max_length=100)
    query = QuerySerializer()

    class Meta:
        model = SavedQuery
        fields = ["id", "name", "query", "created_by", "created_at"]
        read_only_fields = ["created_by", "created_at"]


class ContentQuerySerializer(serializers.Serializer[Any]):
    url = serializers.CharField()


class ContentSerializer(serializers.Serializer[Any]):
    record = RecordSerializer()
    run = serializers.IntegerField()
    duplicate_of = serializers.CharField(help_text="The URL of the record that exports give in its stead, if any.")


class Queries(Resource):
    roles = {"create": Role.VIEWER}

    @extend_schema(request=QuerySerializer, parameters=[FormatSerializer], responses=RESPONSES)
    def create(self, request: Request) -> HttpResponseBase:
        """Run a query. It changes nothing; one that passes a limit on time or memory is refused with 409."""
        query = Query(**self.body(QuerySerializer))
        return respond(self, lambda: running.run(query))


class SavedQueries(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, Resource):
    """Queries under a name, for everyone to run."""

    roles = dict.fromkeys(["list", "retrieve", "result"], Role.VIEWER) | dict.fromkeys(
        ["create", "destroy"], Role.OPERATOR
    )
    queryset = SavedQuery.objects.all()
    serializer_class = SavedQuerySerializer
    counted = True

    @extend_schema(responses={201: SavedQuerySerializer})
    def create(self, request: Request) -> Response:
        """Save a query. It replaces any of the same name."""
        given = self.body(SavedQuerySerializer)
        kept = saved.save(given["name"], Query(**given["query"]), str(self.user))
        return Response(self.get_serializer(kept).data, 201)

    def perform_destroy(self, instance: SavedQuery) -> None:
        saved.delete(instance, str(self.user))

    @extend_schema(parameters=[FormatSerializer], responses=RESPONSES)
    @action(detail=True)
    def result(self, request: Request, pk: str) -> HttpResponseBase:
        """Run a saved query."""
        return respond(self, lambda: running.run(Query(**self.get_object().query)))


class Content(Resource):
    roles = {"list": Role.VIEWER}
    pagination_class = None

    @extend_schema(parameters=[ContentQuerySerializer], responses=ContentSerializer(many=True))
    def list(self, request: Request) -> Response:
        """The latest published records of a URL, in any site. The newest comes first."""
        return Response(ContentSerializer(lookup.latest(self.query(ContentQuerySerializer)["url"]), many=True).data)
