import pytest

from sites import lists
from stages import operations


@pytest.fixture
def plan(db):
    """The plan for a file's text or bytes."""

    def make(content, filename="sites.csv", as_admin=True):
        data = content.encode() if isinstance(content, str) else content
        return lists.plan_import(lists.read_list(data, filename), as_admin=as_admin)

    return make


@pytest.fixture
def load(plan):
    """Imports a file that has no problems."""

    def apply(*arguments, **options):
        made = plan(*arguments, **options)
        assert made.problems == []
        operations.apply_import(made)
        return made

    return apply
