"""The snippets of docs/agents.md, and the library's client as docs/library.md shows it."""

import json
import re
import subprocess
import sys

import pytest

from crawlmgr.engine import ApiError, Client
from tests.support.environment import ROOT
from tests.support.processes import wait_until
from tests.support.web import Answer, page

pytestmark = pytest.mark.xdist_group("agents")


def snippets(name, language, site):
    found = re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / name).read_text(), re.DOTALL)
    return [one.replace("https://example.com/", site.url) for one in found]


def run(crawlmgr, *command, **environment):
    options = {"env": crawlmgr.environment | environment, "cwd": crawlmgr.folder, "text": True}
    return subprocess.check_output(command, **options)


def model(asked):
    """Searches for the question, and answers with what it found."""
    last = json.loads(asked.body)["messages"][-1]
    search = {"id": "1", "function": {"name": "search", "arguments": json.dumps({"query": last["content"]})}}
    reply = {"content": last["content"]} if last["role"] == "tool" else {"tool_calls": [search]}
    return Answer(json.dumps({"choices": [{"message": reply}]}), type="application/json")


def test_from_nothing_to_an_agent(install, serve, manual, tmp_path):
    (programs := tmp_path / "bin").mkdir()
    for name, command in {"crawlmgr": f"{sys.executable} {ROOT}/manage.py", "python": sys.executable}.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (programs / name).chmod(0o755)
    crawlmgr = install(PATH=f"{programs}:/usr/bin:/bin", LLM_URL=serve({"*": model}).origin, LLM_MODEL="any")
    crawl, ask, _ = snippets("agents.md", "sh", manual)
    assert "capstan" in run(crawlmgr, "sh", "-ec", crawl.replace("--name", "--delay 0 --allow-private --name"))
    (crawlmgr.folder / "agent.py").write_text(snippets("agents.md", "python", manual)[0])
    answer = run(crawlmgr, "sh", "-ec", ask)
    assert "capstan wrench" in answer and f"{manual.url}docs/install" in answer
    [configured] = json.loads(snippets("agents.md", "json", manual)[0])["mcpServers"].values()
    assert "Model Context Protocol" in run(crawlmgr, configured["command"], *configured["args"], "--help")


def test_the_firecrawl_snippet(server, manual):
    keys = snippets("agents.md", "sh", manual)[2].replace("http://127.0.0.1:8000", server.url)
    keys = keys.replace("$(crawlmgr", f"$({sys.executable} {ROOT}/manage.py")
    output = run(
        server.crawlmgr, "sh", "-ec", f'{keys}{sys.executable} -c "$0"', snippets("agents.md", "python", manual)[1]
    )
    assert "tells of the manual" in output and output.endswith(f"{manual.url}docs/install\n")


@pytest.mark.filterwarnings("ignore:.*index")
def test_the_client_crawls_searches_and_follows_the_feed(server, serve, tmp_path):
    web, client = serve({"/": page("a marlinspike")}), Client(server.url, server.admin)
    site = client.add_site(web.url, allow_private=True, delay=0)
    assert client.add_site(web.url).slug == site.slug and site.slug in [one.slug for one in client.sites()]

    def changes():
        assert client.wait(client.crawl(site), 60).status == "succeeded"
        return [(one.change, one.url) for one in client.feed(tmp_path / "cursor", site=site.slug)]

    assert changes() == [("added", web.url)]
    assert wait_until(lambda: client.search("marlinspike", site=site.slug), pause=0.2)[0].url == web.url
    assert changes() == []
    assert [one.status for one in client.runs(site=site.slug)] == ["succeeded"] * 2
    with pytest.warns(UserWarning, match="Did you mean site"):
        client.request("GET", "records/", {"sites": site.slug})
    with pytest.raises(ApiError) as refused:
        client.crawl("nowhere")
    assert refused.value.status == 400
    shown = snippets("library.md", "python", web)[-1].replace(f"{web.url}docs/", web.url)
    output = run(server.crawlmgr, sys.executable, "-c", shown, CRAWLMGR_URL=server.url, CRAWLMGR_TOKEN=server.admin)
    assert output.startswith("succeeded") and "\nadded " in output
