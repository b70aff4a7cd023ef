import json
import re
import subprocess
import sys
import tomllib

import pytest

from crawlmgr.engine import platforms
from crawlmgr.engine.platforms.github import GitHub, api
from crawlmgr.engine.platforms.linkedin import LinkedIn
from crawlmgr.engine.plugins import Table
from tests.support.documents import zipped
from tests.support.environment import ROOT
from tests.support.processes import read_jsonl
from tests.support.web import Answer, page

KEY = "the-key-of-the-forum"
NOTES = """
from crawlmgr.engine.documents import Document, Scan
from crawlmgr.engine.replies import Reply

class Notes:
    def __init__(self, access, limits): pass
    def close(self): pass
    def send(self, request, check):
        status = 200 if request.url.endswith("/today") else 404
        return Reply(request.url, status, [("Content-Type", "text/x-note")], b"calm seas")

def scan(reply): return Scan()
def extract(reply, settings): return Document(reply.body.decode().upper())
"""


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("https://github.com/psf/requests", GitHub),
        ("https://www.github.com./psf", GitHub),
        ("https://github.com/psf/requests/pulls", platforms.Platform),
        ("https://github.com/pricing", platforms.Platform),
        ("https://github.com.example.org/psf", platforms.Platform),
        ("https://notgithub.com/psf", platforms.Platform),
        ("https://docs.github.com/rest", platforms.Platform),
        ("https://example.org/github.com/psf", platforms.Platform),
        ("https://linkedin.com/in/ada", LinkedIn),
        ("https://de.linkedin.com:8443/in/ada", LinkedIn),
        ("https://notlinkedin.com/in/ada", platforms.Platform),
        ("https://www.linkedin.com.example.org/in/ada", platforms.Platform),
    ],
)
def test_a_platform_is_chosen_by_host_name(url, kind):
    assert type(platforms.for_url(url)) is kind


def test_a_setting_can_give_a_built_in_platform_another_host(monkeypatch):
    monkeypatch.setenv("CRAWLMGR_PLATFORMS", "Git.example.com = github.com")
    table = Table("platforms", dict(platforms.PLATFORMS), "a class", callable)
    assert table.load("git.example.com") is GitHub
    assert api.base_url("https://git.example.com/a/b") == "https://git.example.com/api/v3"


def install_example(folder, host):
    """The wheel is put together here, as a build would fetch its backend from the network."""
    blocks = dict(re.findall(r"```(python|toml)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL))
    assert blocks["python"].count("\n") < 30
    ((group, points),) = tomllib.loads(blocks["toml"])["project"]["entry-points"].items()
    about = {
        "METADATA": "Metadata-Version: 2.1\nName: forum\nVersion: 1.0\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": f"[{group}]\n{host} = {points['forum.example.org']}\n",
        "RECORD": "",
    }
    wheel = folder / "forum-1.0-py3-none-any.whl"
    wheel.write_bytes(
        zipped({"forum.py": blocks["python"]} | {f"forum-1.0.dist-info/{k}": v for k, v in about.items()})
    )
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--disable-pip-version-check"]
    subprocess.run([*pip, "--target", folder / "packages", wheel], check=True, capture_output=True)
    return folder / "packages"


def test_the_docs_example_by_entry_point_and_a_protocol_and_content_type_by_setting(install, serve, tmp_path):
    def topic(title, *texts, related=()):
        posts = [{"id": number, "by": "ada", "text": text} for number, text in enumerate(texts)]
        answer = Answer(json.dumps({"title": title, "posts": posts, "related": related}), type="application/json")
        return lambda asked: answer if asked.headers["Api-Key"] == KEY else Answer(status=403)

    web = serve({"/": page("the forum", "/topic/1")})
    web.routes["/topic/1.json"] = topic("Fog", "Is it lifting?", "By noon.", related=[f"{web.url}topic/2"])
    web.routes["/topic/2.json"] = topic("Ice", "None this year.")
    packages = install_example(tmp_path, web.host)
    (packages / "notes.py").write_text(NOTES)
    crawlmgr = install(
        PYTHONPATH=f"{ROOT}:{packages}",
        CRAWLMGR_PROTOCOLS="note=notes:Notes",
        CRAWLMGR_CONTENT_TYPES="text/x-note=notes",
    )
    options = ["--allow-private", "--delay", 0, "--platform-token", KEY, "--output", "out.jsonl"]
    crawlmgr("crawl", web.url, "note://desk.invalid/today", *options)
    records = read_jsonl(crawlmgr.folder / "out.jsonl")
    assert sorted((one["title"], one["text"]) for one in records if one["url"] != web.url) == [
        ("", "CALM SEAS"),
        ("Fog", "By noon."),
        ("Fog", "Is it lifting?"),
        ("Ice", "None this year."),
    ]
    assert len({one["id"] for one in records}) == 5
    assert web.log[-1].started - web.log[-2].ended >= 0.2


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("CRAWLMGR_PROTOCOLS", "junk", "CRAWLMGR_PROTOCOLS: 'junk' is not NAME=MODULE"),
        ("CRAWLMGR_CONTENT_TYPES", "text/csv=no.such", "cannot load no.such for text/csv"),
        ("CRAWLMGR_PLATFORMS", "a.example=json:loads", "is not a subclass of Platform"),
    ],
)
def test_a_broken_plugin_stops_a_command_with_one_line(install, name, value, message):
    (line,) = install(**{name: value})("status", status=2).stderr.splitlines()
    assert message in line
