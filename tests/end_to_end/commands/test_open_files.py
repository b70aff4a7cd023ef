"""On a system that allows a process few open files."""

import subprocess
import sys

import pytest

from tests.support.environment import ROOT
from tests.support.web import tree

USE_ALL = """
import contextlib, os
from crawlmgr.engine.net import guard
from crawlmgr.engine.outcomes import PageError
from stages.execution import leases, runner
holder = leases.Holder(1)
"".encode("idna")
with contextlib.suppress(OSError):
    while True:
        os.dup(0)
runner.run_slice(holder, "fetch")
try:
    guard.connect("127.0.0.1", {port}, 5, allow_private=True)
except PageError as error:
    print(error)
"""


def limited(installation, limit, *arguments):
    command = ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", sys.executable, *arguments]
    done = subprocess.run(
        command, env=installation.environment, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize(
    "start", ["import crawlmgr.wsgi", "import crawlmgr.celery", "from crawlmgr.cli import main; main()"]
)
def test_each_kind_of_process_raises_its_soft_limit(crawlmgr, start):
    program = f"{start}; from crawlmgr.engine.runtime import open_files; print(open_files.limit())"
    assert int(limited(crawlmgr, "-Sn 256", "-c", program, "status").stdout.split()[-1]) > 1000


@pytest.mark.slow
def test_under_a_low_hard_limit_the_runs_take_turns_and_doctor_says_why(crawlmgr, serve):
    urls = [serve(tree(2, f"site {number}")).url for number in range(50)]
    done = limited(crawlmgr, "-n 146", "manage.py", "crawl", *urls, "--allow-private", "--delay", "0.1")
    assert "warning" not in done.stderr and len(crawlmgr.export()) == 100
    assert "146 open files allows 10 runs at once" in limited(crawlmgr, "-n 146", "manage.py", "doctor").stdout


def test_with_no_file_left_neither_the_database_nor_the_site_is_blamed(crawlmgr, serve):
    program = USE_ALL.format(port=serve(host="127.0.0.1").port)
    done = limited(crawlmgr, "-n 256", "manage.py", "shell", "--no-imports", "--command", program)
    for said in (done.stdout, done.stderr):
        assert "too many open files: this process may have 256" in said and "unreachable" not in said
