"""`crawlmgr up`. test_browser.py covers a first start without a terminal."""

import os
import pty
import re
import socket
import subprocess
import sys

import pytest
import requests

from tests.support.environment import ROOT
from tests.support.processes import wait_until

PASSWORD = "a long mooring line"


def test_a_port_in_use_is_an_error_of_one_line(crawlmgr):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = crawlmgr("up", "--port", taken.getsockname()[1], status=2).stderr
    assert "--port" in error and len(error.splitlines()) == 1


def test_in_a_terminal_it_asks_for_the_administrator(crawlmgr):
    terminal, theirs = pty.openpty()
    command = [sys.executable, ROOT / "manage.py", "up", "--port", "0"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    up = subprocess.Popen(command, env=crawlmgr.environment, start_new_session=True, **streams)
    os.close(theirs)

    def read_until(pattern):
        seen = ""
        while not (found := re.search(pattern, seen)):
            seen += os.read(terminal, 1000).decode()
        return found

    try:
        for prompt, answer in (("Name: ", "keeper"), ("Password: ", PASSWORD), ("again: ", PASSWORD)):
            read_until(prompt)
            os.write(terminal, f"{answer}\n".encode())
        login = read_until(r"(http://127.0.0.1:\d+/admin/) ")[1] + "login/"
        with requests.Session() as browser:
            browser.trust_env = False
            form = {"username": "keeper", "password": PASSWORD}
            form["csrfmiddlewaretoken"] = browser.get(login).cookies["csrftoken"]
            assert "Add your first site" in browser.post(login, form).text
    finally:
        up.terminate()
        assert up.wait(60) == 0
        os.close(terminal)


def test_a_command_imports_no_page_or_route(crawlmgr):
    crawlmgr.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = set(re.findall(r"\| +([\w.]+)$", crawlmgr("status", timeout=60).stderr, re.MULTILINE))
    assert "stages.reporting.progress" in imported
    assert not imported & {
        "rest_framework",
        "drf_spectacular",
        "django_filters",
        "unfold.widgets",
        "crawlmgr.web.views",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a child with its parent")
def test_killing_it_frees_the_port(crawlmgr):
    up = crawlmgr.start("up", "--port", 0)
    port = int(wait_until(lambda: re.search(r"127.0.0.1:(\d+)/", up.log.read_text()))[1])
    up.kill()

    def is_free():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) != 0

    assert wait_until(is_free)
