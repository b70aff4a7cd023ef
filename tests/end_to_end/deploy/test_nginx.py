"""The shipped nginx file, with only its addresses and paths changed, in front of two real web processes."""

import json
import ssl
from contextlib import ExitStack, closing
from http.client import HTTPSConnection

import pytest
import requests
import trustme

from tests.support.environment import ROOT
from tests.support.fleet import Fleet, signal_all
from tests.support.processes import wait_until
from tests.support.servers import Server, program
from tests.support.web_process import start_web

pytestmark = pytest.mark.services


class Nginx(Server):
    def __init__(self, folder, webs):
        super().__init__(folder)
        self.webs, self.plain_port = webs, self.lasting_port("plain-port")
        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1")
        certificate.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
        certificate.private_key_pem.write_to_path(folder / "privkey.pem")
        self.authority = str(folder / "authority.pem")
        authority.cert_pem.write_to_path(self.authority)

    def prepare(self):
        shipped = (ROOT / "deploy/nginx.conf").read_text()
        for theirs, ours in {
            "web-1:8000": self.webs[0],
            "web-2:8000": self.webs[1],
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/crawlmgr/tls": str(self.folder),
            "/var/log/nginx": str(self.folder),
        }.items():
            assert theirs in shipped
            shipped = shipped.replace(theirs, ours)
        folders = "".join(f"{kind}_temp_path temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(
            f"daemon off; pid nginx.pid; events {{}} http {{ {folders} {shipped} }}"
        )
        return [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def get(self, path, **options):
        return requests.get(f"https://127.0.0.1:{self.port}{path}", verify=self.authority, **options)

    def webs_used(self):
        return {json.loads(line)["web"] for line in (self.folder / "access.log").read_text().splitlines()}


@pytest.fixture
def site(tmp_path):
    with closing(Fleet(tmp_path / "fleet", CRAWLMGR_ALLOWED_HOSTS="crawl.example", CRAWLMGR_HTTPS="true")) as fleet:
        webs = dict(start_web(fleet) for _ in range(2))
        with Nginx(tmp_path / "nginx", list(webs)) as nginx:
            yield nginx, webs, fleet


def test_requests_reach_both_web_processes_and_outlast_one(site):
    nginx, webs, fleet = site
    header = {"Authorization": f"Token {fleet('create_token', 'ada').stdout.strip()}"}
    assert [nginx.get("/api/v1/sites/", headers=header).status_code for _ in range(6)] == [200] * 6
    wait_until(lambda: nginx.webs_used() == set(webs))

    signal_all(next(iter(webs.values())).pid)
    assert [nginx.get("/api/v1/sites/", headers=header).status_code for _ in range(6)] == [200] * 6


def test_the_web_processes_know_that_it_is_https(site):
    nginx, _, _ = site
    plain = requests.get(
        f"http://127.0.0.1:{nginx.plain_port}/a?b", headers={"Host": "crawl.example"}, allow_redirects=False
    )
    assert (plain.status_code, plain.headers["Location"]) == (308, "https://crawl.example/a?b")

    claims = {"Host": "crawl.example", "X-Forwarded-Proto": "http"}
    secure = nginx.get("/api/v1/sites/", headers=claims, allow_redirects=False)
    assert secure.status_code == 401
    assert "Strict-Transport-Security" in secure.headers
    assert nginx.get("/api/v1/sites/", headers={"Host": "other.example"}, allow_redirects=False).status_code == 400


def test_a_flood_is_rate_limited(site):
    nginx, _, _ = site
    context = ssl.create_default_context(cafile=nginx.authority)
    with ExitStack() as stack:
        clients = [
            stack.enter_context(closing(HTTPSConnection("127.0.0.1", nginx.port, context=context))) for _ in range(200)
        ]
        for client in clients:
            client.connect()
        for client in clients:
            client.request("GET", "/healthz")
        assert {client.getresponse().status for client in clients} == {200, 429}
    wait_until(lambda: nginx.get("/healthz").ok)
