"""MCP's streamable HTTP transport, with each answer as plain JSON."""

from typing import Any

from django.conf import settings
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from analytics.agents.mcp import protocol
from analytics.agents.mcp.tools import Caller
from crawlmgr.accounts.models import Role
from crawlmgr.web.api.access import BearerAuthentication, TokenAuthentication

_STATUSES = {protocol.NO_METHOD: 404, protocol.INTERNAL_ERROR: 500}


class Mcp(APIView):
    authentication_classes = [BearerAuthentication, TokenAuthentication]
    roles = {"post": Role.VIEWER}
    schema = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """A page elsewhere must not reach this through its reader's browser."""
        own = [f"{request.scheme}://{request.get_host()}", settings.PUBLIC_URL]
        if (request.headers.get("Origin") or own[0]) not in own:
            raise exceptions.PermissionDenied("Requests from this origin are refused.")
        super().initial(request, *args, **kwargs)

    def post(self, request: Any) -> Response:
        try:
            message = request.data
        except exceptions.ParseError:
            return Response(protocol.error(None, protocol.PARSE_ERROR, "This is not JSON."), 400)
        if isinstance(message, dict) and (mismatch := _mismatch(request, message)):
            return Response(mismatch, 400)
        if (answer := protocol.answer(message, Caller(request.user))) is None:
            return Response(status=202)
        code = answer.get("error", {}).get("code")
        is_in_status = code == protocol.INVALID_REQUEST or (code and protocol.version_of(message))
        return Response(answer, _STATUSES.get(code, 400) if is_in_status else 200)


def _mismatch(request: Request, message: protocol.Message) -> protocol.Message | None:
    """Gateways route by the headers, so those must say what the body says."""
    named, version = request.headers.get("MCP-Protocol-Version"), protocol.version_of(message)
    if version is None:
        known = (
            named in (None, *protocol.WITH_HANDSHAKE) or message.get("method") == "initialize" or "id" not in message
        )
        return None if known else protocol.unsupported(message.get("id"), named)
    expected = {"MCP-Protocol-Version": version, "Mcp-Method": message.get("method")}
    expected |= {"Mcp-Name": message["params"].get("name")} if message.get("method") == "tools/call" else {}
    wrong = [name for name, value in expected.items() if request.headers.get(name) != value]
    return (
        protocol.error(message.get("id"), protocol.HEADER_MISMATCH, f"{wrong[0]} does not match the body.")
        if wrong
        else None
    )
