"""Programs that were written against a release still import. offered.txt has each of its modules, with its names."""

import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from crawlmgr import moved
from tests.support.environment import ROOT


def table(name):
    return {module: names for module, *names in map(str.split, Path(__file__).with_name(name).read_text().splitlines())}


OFFERED = table("offered.txt")
REMOVED = table("removed.txt")  # inner workings that no page of the manual named, and that have no successor


def test_every_old_path_gives_the_module_of_today():
    for name in OFFERED:
        assert import_module(name) is import_module(moved.new_name(name)), name


def test_every_old_name_is_still_there():
    missing = {
        module: [name for name in names if not hasattr(import_module(module), name)]
        for module, names in OFFERED.items()
    }
    assert {module: names for module, names in missing.items() if names} == REMOVED


def test_the_table_names_only_released_modules_whose_files_are_gone():
    for old in moved.MODULES:
        path = ROOT / old.replace(".", "/")
        assert old in OFFERED
        assert not (path.with_suffix(".py").exists() or (path / "__init__.py").exists())


def test_what_a_release_pickled_loads():
    from stages.execution.runner import Result

    assert pickle.loads(b"cstages.runner\nResult\n.") is Result


@pytest.mark.parametrize("name", ["crawlmgr.engine.protocols.gopher", "stages.nothing"])
def test_a_module_that_never_was_is_not_found(name):
    with pytest.raises(ModuleNotFoundError):
        import_module(name)


def test_an_old_path_may_be_the_first_import_of_a_program():
    program = (
        "from crawlmgr.engine.protocols.http import Http; import crawlmgr.engine.robots as robots;"
        "print(Http, robots.directives([], []))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert "crawlmgr.engine.net.protocols.http.Http" in printed
    assert "noindex=False" in printed


@pytest.mark.parametrize(
    ("module", "name"), [("crawlmgr.engine.content.media", "within"), ("crawlmgr.engine.plugins", "check")]
)
def test_a_name_that_moved_is_listed_and_comes_with_a_star(module, name):
    program = f"import {module} as old; assert {name!r} in dir(old); from {module} import *; print({name}.__module__)"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert printed.strip() == moved.NAMES[module][name].partition(":")[0]
