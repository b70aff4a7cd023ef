"""Users, tokens and the audit log in the API."""

from typing import Any

from django.contrib.auth import password_validation
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from crawlmgr.accounts import audit, tokens, users
from crawlmgr.accounts.filters import EventFilter
from crawlmgr.accounts.models import Event, Role, Token, User
from crawlmgr.db import database
from crawlmgr.web.api.views import Resource


class UserSerializer(serializers.ModelSerializer[User]):
    password = serializers.CharField(write_only=True, required=False, trim_whitespace=False)

    class Meta:
        model = User
        fields = ["id", "username", "email", "role", "is_active", "last_login", "password"]
        read_only_fields = ["last_login"]

    def validate_password(self, password: str) -> str:
        password_validation.validate_password(password, self.instance)
        return password

    def create(self, validated_data: dict[str, Any]) -> User:
        return User.objects.create_user(**validated_data)

    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        access = {name: validated_data.get(name, getattr(instance, name)) for name in ("role", "is_active")}
        users.check_change(instance, self.context["request"].user, **access)
        if "password" in validated_data:
            instance.set_password(validated_data.pop("password"))
        return super().update(instance, validated_data)


class TokenSerializer(serializers.ModelSerializer[Token]):
    user = serializers.CharField(source="user.username", read_only=True)

    class Meta:
        model = Token
        fields = ["id", "user", "name", "prefix", "created_at", "used_at", "revoked_at"]
        read_only_fields = ["prefix", "created_at", "used_at", "revoked_at"]


class NewTokenSerializer(TokenSerializer):
    secret = serializers.CharField(read_only=True, help_text="Shown only this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "secret"]


class EventSerializer(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["id", "at", "user", "action", "site", "detail"]


class Users(mixins.ListModelMixin, mixins.CreateModelMixin, mixins.RetrieveModelMixin, Resource):
    """Users. The audit log names them, so one is made inactive and never deleted."""

    queryset = User.objects.all()
    serializer_class = UserSerializer

    def perform_create(self, serializer: serializers.BaseSerializer[User]) -> None:
        with database.writing():
            audit.log(self.user, "added a user", users.describe(serializer.save()))

    def partial_update(self, request: Request, pk: str) -> Response:
        serializer = UserSerializer(self.get_object(), request.data, partial=True, context={"request": request})
        serializer.is_valid(raise_exception=True)
        with database.writing():
            users.note_change(self.get_object(), serializer.save(), self.user)
        return Response(serializer.data)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def unlock(self, request: Request, pk: str) -> Response:
        """Lift the user's login lock-out."""
        users.unlock(self.get_object(), self.user)
        return Response(status=204)


class Tokens(mixins.ListModelMixin, Resource):
    """Your own tokens, or everyone's if you are an admin."""

    roles = dict.fromkeys(["list", "create", "destroy"], Role.VIEWER)
    queryset = Token.objects.none()
    serializer_class = TokenSerializer

    def get_queryset(self) -> Any:
        return tokens.managed_by(self.user)

    @extend_schema(responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        """Make a token with your own role."""
        token, secret = tokens.create(self.user, self.body(TokenSerializer).get("name", ""), self.user)
        return Response({**TokenSerializer(token).data, "secret": secret}, 201)

    def destroy(self, request: Request, pk: str) -> Response:
        """Revoke a token."""
        tokens.revoke(self.get_object(), self.user)
        return Response(status=204)


class Events(mixins.ListModelMixin, Resource):
    """The audit log: who changed or started what."""

    roles = {"list": Role.OPERATOR}
    queryset = Event.objects.all()
    serializer_class = EventSerializer
    filterset_class = EventFilter


router = SimpleRouter()
router.register("users", Users)
router.register("tokens", Tokens)
router.register("events", Events)
urlpatterns = router.urls
