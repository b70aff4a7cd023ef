"""Docker is not needed: these check that the files agree with each other."""

import re

import pytest
import yaml

from tests.support.environment import ROOT
from tests.support.fleet import PROCFILE

COMPOSE = (ROOT / "deploy/compose.yml").read_text()


@pytest.mark.parametrize("name", ["beat", "fetcher", "processor"])
def test_workers_start_as_in_the_procfile(name):
    command = yaml.safe_load(COMPOSE)["services"][name]["command"]
    assert command.startswith(PROCFILE[name].partition(" --hostname")[0])


def test_every_secret_is_required_and_has_no_default():
    example = dict(re.findall(r"^(\w+)=(.*)$", (ROOT / "deploy/example.env").read_text(), re.MULTILINE))
    uses = re.findall(r"\$\{(\w+)(.*?)\}", COMPOSE)
    assert {name for name, _ in uses} == set(example)
    secrets = {(example[name], rule) for name, rule in uses if name.endswith(("PASSWORD", "KEY", "COOKIE"))}
    assert secrets == {("", ":?")}
