"""Docker is not needed: these check that the files agree with each other, and that Compose reads them as meant."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.environment import ROOT
from tests.support.fleet import PROCFILE
from tests.support.servers import program

COMPOSE = (ROOT / "deploy/compose.yml").read_text()
REQUIRED = {"CRAWLMGR_ALLOWED_HOSTS", "SECRET_KEY", "RABBITMQ_COOKIE"}
REQUIRED |= {f"{server}_PASSWORD" for server in ("POSTGRES", "RABBITMQ", "REDIS")}


@pytest.mark.parametrize("name", ["beat", "fetcher", "processor"])
def test_workers_start_as_in_the_procfile(name):
    command = yaml.safe_load(COMPOSE)["services"][name]["command"]
    assert command.startswith(PROCFILE[name].partition(" --hostname")[0])


def test_every_secret_is_required_and_has_no_default():
    example = dict(re.findall(r"^(\w+)=(.*)$", (ROOT / "deploy/example.env").read_text(), re.MULTILINE))
    uses = re.findall(r"\$\{(\w+)(.*?)\}", COMPOSE)
    assert {name for name, _ in uses} == set(example) - {"COMPOSE_PROFILES"}
    secrets = {(example[name], rule) for name, rule in uses if name in REQUIRED}
    assert secrets == {("", ":?")}
    assert {name for name, value in example.items() if not value} == {*REQUIRED, "MONGODB_PASSWORD", "STORAGE_URL"}


@pytest.fixture
def services(tmp_path):
    """What Compose makes of the file, with example.env filled in. A value of None removes its line."""
    folder = shutil.copytree(ROOT / "deploy", tmp_path / "deploy", ignore=shutil.ignore_patterns("crawlmgr.env", "tls"))

    def read(**values):
        text = (folder / "example.env").read_text()
        for name, value in (dict.fromkeys(REQUIRED, "filled") | values).items():
            text = re.sub(f"(?m)^{name}=.*", "" if value is None else f"{name}={value}", text)
        (folder / ".env").write_text(text)
        command = [program("docker-compose"), "config", "--format", "json"]
        done = subprocess.run(command, cwd=folder, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["services"]

    return read


@pytest.mark.services
def test_mongodb_runs_only_if_it_has_a_password(services):
    without, with_it = services(), services(MONGODB_PASSWORD="word")
    assert set(with_it) - set(without) == {"mongodb"} and with_it["mongodb"]["image"] == "mongo:7.0"
    assert without["processor"]["environment"]["MONGODB_URL"] == ""
    assert with_it["web-1"]["environment"]["MONGODB_URL"] == "mongodb://crawlmgr:word@mongodb/crawlmgr?authSource=admin"
    assert services(MONGODB_PASSWORD="word", MONGODB_VERSION=None)["mongodb"]["image"] == "mongo:8.0"


@pytest.mark.services
def test_every_log_is_rotated_and_the_number_of_workers_is_a_setting(services):
    found = services(MONGODB_PASSWORD="word", FETCHERS=3, PROCESSORS=6)
    assert {service["logging"]["options"]["max-size"] for service in found.values()} == {"20m"}
    assert [found[name]["deploy"]["replicas"] for name in ("fetcher", "processor")] == [3, 6]
