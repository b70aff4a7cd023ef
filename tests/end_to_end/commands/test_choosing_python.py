"""`bin/setup`, in a copy whose .venv is the test's own."""

import platform
import runpy
import shutil
import subprocess
import sys

import pytest

from tests.support.environment import ROOT


def fake_python(path, minor):
    """This Python, which claims another version to a program given with `-c`, and notes any other use."""
    claim = f"import sys; sys.version_info = (3, {minor}, 0)"
    path.write_text(
        f'#!/bin/sh\n[ "$1" = -c ] && exec {sys.executable} -c "import ensurepip; {claim}$2"\n'
        f'echo {minor} >> {path.parent}/used\nexec {sys.executable} "$@"\n'
    )
    path.chmod(0o755)


@pytest.fixture
def set_up(tmp_path):
    """Runs it as if by Python 3.15, with these others on the path."""
    (folder := tmp_path / "bin").mkdir()
    shutil.copy(ROOT / "bin/setup", folder)
    (tmp_path / "requirements.txt").touch()

    def run(*minors, **environment):
        for minor in (15, *minors):
            fake_python(folder / f"python3.{minor}", minor)
        program = "import runpy, sys; sys.executable = 'python3.15'; runpy.run_path('bin/setup', run_name='__main__')"
        command = [sys.executable, "-c", program, "requirements.txt"]
        environment |= {"PATH": str(folder), "PIP_NO_INDEX": "1"}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(("environment", "used"), [({}, "13"), ({"CRAWLMGR_PYTHON": "python3.15"}, "15")])
def test_it_takes_the_newest_python_that_has_wheels_and_replaces_a_failed_attempt(set_up, tmp_path, environment, used):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/pip").touch()
    fake_python(tmp_path / ".venv/bin/python", 15)
    done = set_up(11, 13, **environment)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "bin/used").read_text().split() == [used] and (tmp_path / ".venv/requirements.txt").exists()


def test_without_one_it_says_what_is_needed(set_up, tmp_path):
    done = set_up(10)
    assert done.returncode == 1 and "needs CPython 3.11 to 3.14" in done.stderr and not (tmp_path / ".venv").exists()


@pytest.mark.parametrize(
    ("system", "machine", "library", "version", "lacking"),
    [
        ("Linux", "x86_64", "glibc", "2.28", []),
        ("Linux", "aarch64", "glibc", "2.9", ["google-re2", "duckdb"]),
        ("Linux", "x86_64", "", "", ["google-re2", "duckdb"]),
        ("Darwin", "arm64", "", "15.0", []),
        ("Darwin", "arm64", "", "14.7.1", ["google-re2"]),
        ("Darwin", "x86_64", "", "15.2", ["cryptography"]),
    ],
)
def test_it_names_what_must_be_compiled(monkeypatch, system, machine, library, version, lacking):
    answers = {"system": system, "machine": machine, "libc_ver": (library, version), "mac_ver": (version,)}
    for name, answer in answers.items():
        monkeypatch.setattr(platform, name, lambda answer=answer: answer)
    advice = runpy.run_path(ROOT / "bin/setup")["platform_advice"]()
    assert [name for name in ("cryptography", "google-re2", "duckdb") if name in advice] == lacking
    assert bool(advice) == bool(lacking)
