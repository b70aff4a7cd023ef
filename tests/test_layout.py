"""The shape of the source that import-linter does not check."""

import ast
import tomllib

import pytest

from tests.support.environment import ROOT

PACKAGES = [
    file.parent
    for top in ("crawlmgr", "sites", "stages", "analytics")
    for file in sorted((ROOT / top).rglob("__init__.py"))
    if file.parent.name not in ("migrations", "commands")
]


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: str(package.relative_to(ROOT)))
def test_a_package_is_small_and_says_what_belongs_in_it(package):
    assert len(list(package.glob("*.py"))) <= 16
    assert ast.get_docstring(ast.parse((package / "__init__.py").read_text()))


def test_one_place_deletes_files_from_storage():
    sources = (path for top in ("crawlmgr", "sites", "stages", "analytics") for path in (ROOT / top).rglob("*.py"))
    assert [path.name for path in sources if "store().delete(" in path.read_text()] == ["disposal.py"]


def test_the_light_install_asks_for_the_same_versions():
    light, full = (
        tomllib.loads((ROOT / name).read_text())["project"] for name in ("light/pyproject.toml", "pyproject.toml")
    )
    assert set(light["dependencies"]) < set(full["dependencies"])
