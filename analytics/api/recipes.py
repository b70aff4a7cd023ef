"""Saved recipes, and the evaluation sets that they name."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from analytics.api.datasets import DatasetInFullSerializer
from analytics.api.options import Strict, with_fields
from analytics.datasets import evaluation, operations, options
from analytics.models import EvaluationSet, SavedRecipe
from crawlmgr.accounts.models import Role
from crawlmgr.web import waiting
from crawlmgr.web.api.errors import blaming
from crawlmgr.web.api.views import Resource


class _Named(Strict):
    name = serializers.CharField(required=False, help_text="Letters, digits and dashes. A new recipe needs one.")


RecipeOptionsSerializer = with_fields("RecipeOptionsSerializer", _Named, options.OPTIONS.values())


class RecipeSerializer(serializers.ModelSerializer[SavedRecipe]):
    dataset = serializers.SerializerMethodField(help_text="The id of its latest build.")

    class Meta:
        model = SavedRecipe
        fields = ["name", "options", "next_build_at", "dataset", "created_by", "created_at", "changed_at"]

    def get_dataset(self, saved: SavedRecipe) -> int | None:
        return saved.datasets.values_list("id", flat=True).first()


class Recipes(mixins.ListModelMixin, mixins.RetrieveModelMixin, Resource):
    """The options of a dataset under a name."""

    roles = dict.fromkeys(["list", "retrieve"], Role.VIEWER) | dict.fromkeys(
        ["create", "partial_update", "destroy", "build", "sample"], Role.OPERATOR
    )
    queryset = SavedRecipe.objects.all()
    serializer_class = RecipeSerializer
    lookup_field, lookup_value_regex = "name", "[-a-zA-Z0-9_]+"
    counted = True

    @extend_schema(request=RecipeOptionsSerializer, responses={201: RecipeSerializer})
    def create(self, request: Request) -> Response:
        """Save a new one."""
        return Response(self._save(None), 201)

    @extend_schema(request=RecipeOptionsSerializer)
    def partial_update(self, request: Request, name: str) -> Response:
        """Change the options that are given. Null unsets one."""
        return Response(self._save(self.get_object()))

    def destroy(self, request: Request, name: str) -> Response:
        """With its datasets in crawlmgr's storage."""
        saved = self.get_object()
        operations.permit(self.user, saved.options, saved.options)
        operations.delete_recipe(saved, str(self.user))
        return Response(status=204)

    @extend_schema(request=None, responses={202: DatasetInFullSerializer})
    @action(detail=True, methods=["post"])
    def build(self, request: Request, name: str) -> Response:
        """Start a build. Ask for its dataset until that is `ready`."""
        return Response(DatasetInFullSerializer(operations.build(self.get_object(), str(self.user))).data, 202)

    @extend_schema(request=RecipeOptionsSerializer, responses=OpenApiTypes.OBJECT)
    @action(detail=False, methods=["post"])
    def sample(self, request: Request) -> Response:
        """The share that each step would drop, by site and language, with examples. A `name` starts from a recipe."""
        from analytics.datasets import sample

        name = self.body(RecipeOptionsSerializer).get("name")
        with blaming("non_field_errors"), waiting.turn():
            operations.check(given := self._given(operations.recipe_named(name) if name else None))
            return Response(
                sample.take(operations.snapshots_for(given), options.recipe_of(given, for_dataset=True)).as_json()
            )

    def _given(self, saved: SavedRecipe | None) -> options.Options:
        before = saved.options if saved else {}
        given = options.cleaned(before | self.body(RecipeOptionsSerializer))
        operations.permit(self.user, given, before)
        return given

    def _save(self, saved: SavedRecipe | None) -> dict[str, Any]:
        name = self.body(RecipeOptionsSerializer).get("name", saved.name if saved else "")
        with blaming("non_field_errors"):
            return dict(RecipeSerializer(operations.save(name, self._given(saved), str(self.user), saved)).data)


class EvaluationSetSerializer(serializers.ModelSerializer[EvaluationSet]):
    class Meta:
        model = EvaluationSet
        exclude = ["content"]


class EvaluationFileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text=f"{evaluation.FORMATS}.")


class EvaluationSets(mixins.ListModelMixin, Resource):
    """Texts that must not be trained on. A recipe names them in `decontaminate`."""

    roles = {"list": Role.VIEWER, "create": Role.OPERATOR, "destroy": Role.OPERATOR}
    queryset = evaluation.known()
    serializer_class = EvaluationSetSerializer
    parser_classes = [MultiPartParser]
    counted = True

    @extend_schema(request=EvaluationFileSerializer, responses={201: EvaluationSetSerializer})
    def create(self, request: Request) -> Response:
        """It is named after its file. Other texts under a name that is in use get a number after it."""
        file = self.body(EvaluationFileSerializer)["file"]
        with blaming("file"):
            return Response(self.get_serializer(evaluation.add(file.name, file, str(self.user))).data, 201)

    def destroy(self, request: Request, pk: str) -> Response:
        """Unless a recipe names it."""
        evaluation.delete(self.get_object())
        return Response(status=204)
