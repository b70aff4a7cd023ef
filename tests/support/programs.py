"""Programs that only some tests use."""

import shutil

import pytest


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")
