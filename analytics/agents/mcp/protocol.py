"""MCP's messages, for any transport. Nothing is kept between them, so both eras of the protocol are served alike."""

import logging
from typing import Any

from analytics.agents.mcp import tools
from analytics.agents.mcp.tools import Caller
from crawlmgr.engine.version import __version__

log = logging.getLogger(__name__)

STATELESS = ["2026-07-28"]
WITH_HANDSHAKE = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
PARSE_ERROR, INVALID_REQUEST, NO_METHOD, BAD_PARAMETERS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
HEADER_MISMATCH, UNSUPPORTED_VERSION = -32020, -32022

_PREFIX = "io.modelcontextprotocol/"
_SERVER = {"name": "crawlmgr", "version": __version__}
_ABOUT = {"capabilities": {"tools": {}}, "instructions": tools.INSTRUCTIONS}
_CACHED = {"ttlMs": 300_000, "cacheScope": "private"}

Message = dict[str, Any]


def answer(message: Any, caller: Caller) -> Message | None:
    """None for a notification, or for an answer of the client's."""
    if (
        not isinstance(message, dict)
        or message.get("jsonrpc") != "2.0"
        or not isinstance(message.get("params", {}), dict)
    ):
        return error(None, INVALID_REQUEST, "This is no JSON-RPC 2.0 message with named parameters.")
    if "id" not in message or "method" not in message:
        return None
    key, parameters, version = message["id"], message.get("params", {}), version_of(message)
    if version is not None and version not in STATELESS:
        return unsupported(key, version)
    result: Message
    match message["method"]:
        case "initialize":
            asked = parameters.get("protocolVersion")
            result = _ABOUT | {
                "protocolVersion": asked if asked in WITH_HANDSHAKE else WITH_HANDSHAKE[0],
                "serverInfo": _SERVER,
            }
        case "server/discover":
            result = _ABOUT | _CACHED | {"supportedVersions": STATELESS + WITH_HANDSHAKE}
        case "ping":
            result = {}
        case "tools/list":
            result = {"tools": [tool.described() for tool in tools.TOOLS.values() if caller.user.has_role(tool.role)]}
            result |= _CACHED if version else {}
        case "tools/call" if isinstance(name := parameters.get("name"), str) and name in tools.TOOLS:
            try:
                text, failed = tools.TOOLS[name].call(caller, parameters.get("arguments") or {})
            except Exception:
                log.exception("The tool %s failed", name)
                return error(key, INTERNAL_ERROR, "The tool failed, and the server has logged why.")
            result = {"content": [{"type": "text", "text": text}], "isError": failed}
        case "tools/call":
            return error(key, BAD_PARAMETERS, f"There is no such tool. There are {', '.join(tools.TOOLS)}.")
        case _:
            return error(key, NO_METHOD, "There is no such method.")
    result |= {"resultType": "complete", "_meta": {f"{_PREFIX}serverInfo": _SERVER}} if version else {}
    return {"jsonrpc": "2.0", "id": key, "result": result}


def version_of(message: Message) -> Any:
    """None in the era of handshakes."""
    meta = parameters.get("_meta") if isinstance(parameters := message.get("params"), dict) else None
    return meta.get(f"{_PREFIX}protocolVersion") if isinstance(meta, dict) else None


def unsupported(key: object, version: object) -> Message:
    supported = {"supported": STATELESS + WITH_HANDSHAKE, "requested": version}
    return error(key, UNSUPPORTED_VERSION, "This version of the protocol is not supported.", data=supported)


def error(key: object, code: int, text: str, **more: object) -> Message:
    return {"jsonrpc": "2.0", "id": key, "error": {"code": code, "message": text, **more}}
