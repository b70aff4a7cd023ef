import os
import re
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.environment import ROOT


def is_open(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", int(port))) == 0


@pytest.mark.services
def test_up_is_idempotent_and_down_leaves_nothing():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o711)

        def services(action):
            environment = os.environ | {"TMPDIR": folder}  # so these are not the servers that the other tests use
            return subprocess.check_output([ROOT / "bin/services", action], env=environment, text=True)

        try:
            exports = services("up")
            assert all(re.fullmatch(r"export \w+=\S+", line) for line in exports.splitlines())
            assert services("up") == exports
            ports = re.findall(r"127\.0\.0\.1:(\d+)", exports)
            assert [is_open(port) for port in ports] == [True] * 5
        finally:
            services("down")
        assert not any(map(is_open, ports))
        assert not list(Path(folder).glob("crawlmgr-*"))
