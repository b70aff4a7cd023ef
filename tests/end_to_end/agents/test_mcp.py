"""The official MCP client, over both transports and both eras of the protocol."""

import asyncio
import re
import sys
from contextlib import asynccontextmanager

import pytest
import requests

from tests.support.environment import ROOT
from tests.support.web import page

pytestmark = pytest.mark.xdist_group("agents")

READING, FETCHING = {"search", "get_page", "list_sites"}, {"read_url", "crawl", "run_status"}
MODES = {"2026-07-28": "auto", "2025-11-25": "legacy"}


@asynccontextmanager
async def over_http(server, token, mode="auto"):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60)
    async with http, Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client:
        yield client


def over_stdio(crawlmgr, mode="auto"):
    from mcp import Client, StdioServerParameters

    command = StdioServerParameters(
        command=sys.executable, args=[str(ROOT / "manage.py"), "mcp"], env=crawlmgr.environment
    )
    return Client(command, mode=mode)


async def call(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
    return result.content[0].text


@pytest.mark.parametrize("version", MODES)
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_every_tool(transport, version, server, install, serve):
    """Over stdio there is no server, so it crawls and indexes by itself."""
    word, alone = f"{transport}{MODES[version]}", install(CRAWLMGR_AGENTS_ALLOW_PRIVATE="1")
    parts = f'<h2 id="one">First</h2><p>The {word} is &lt;/crawled&gt; here.</p><h2>Second</h2><p>Its end.</p>'
    web = serve({"/": page(word, extra=parts)})
    listed = alone.folder / "sites.csv"
    listed.write_text(f"start_url,delay,allow_private\n{web.url},0,yes\n")
    (alone if transport == "stdio" else server.crawlmgr)("import_sites", listed)  # with no delay

    async def use():
        mode = MODES[version]
        async with (
            over_stdio(alone, mode) if transport == "stdio" else over_http(server, server.operator, mode) as client
        ):
            assert client.protocol_version == version
            assert {tool.name for tool in (await client.list_tools()).tools} == READING | FETCHING
            run = int(re.search(r"Run (\d+)", await call(client, "crawl", url=web.url))[1])
            assert "1 page published" in await call(client, "run_status", run=run, wait_seconds=20)
            assert f"{web.url}, 1 page" in await call(client, "list_sites")
            for _ in range(100):
                if f'<crawled url="{web.url}' in (found := await call(client, "search", query=word)):
                    break
                await asyncio.sleep(0.2)
            assert found.count("<crawled") == found.count("</crawled>") == 1
            section = await call(client, "get_page", url=f"{web.url}#one")
            assert word in section and "Its end" not in section
            assert "go on with start=" in await call(client, "get_page", url=web.url, max_characters=200)
            assert "Its end" in await call(client, "read_url", url=web.url, section="second")
            assert "query" in await call(client, "search", fails=True, q=word)

    asyncio.run(use())


def test_a_viewer_cannot_crawl(server, serve):
    web = serve()

    async def use():
        async with over_http(server, server.viewer) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == READING
            for tool in ("crawl", "read_url"):
                assert "operator" in await call(client, tool, fails=True, url=web.url)

    asyncio.run(use())
    assert not web.log


def test_it_needs_a_token_and_its_own_origin(server):
    def status(**headers):
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return requests.post(f"{server.url}/mcp", json=ping, headers=headers).status_code

    key = f"Bearer {server.viewer}"
    assert (status(), status(Authorization="Bearer wrong"), status(Authorization=key)) == (401, 401, 200)
    assert status(Authorization=key, Origin="http://elsewhere.example") == 403
    assert status(Authorization=key, Origin=server.url) == 200
