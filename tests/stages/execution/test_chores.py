"""Programs that were written against chores keep working."""

import pytest

from stages.execution import chores
from stages.models import ChoreState


class Sweep(chores.Chore):
    name = "sweep"

    def __init__(self):
        self.work = lambda: None

    def run(self, check):
        self.work()


@pytest.fixture
def sweep(state, settings):
    settings.JOBS, settings.CHORES = [], [f"{__name__}.Sweep"]
    chores.all_chores.cache_clear()
    assert chores.take_due() == ["sweep"]
    yield chores.all_chores()["sweep"]
    chores.all_chores.cache_clear()


def test_a_chore_that_is_done_waits_for_a_request(sweep):
    chores.do("sweep")
    assert chores.take_due() == []
    chores.request("sweep")
    assert chores.take_due() == ["sweep"]


def test_a_request_that_comes_during_the_work_is_not_lost(sweep):
    sweep.work = lambda: chores.request("sweep")
    chores.do("sweep")
    assert chores.take_due() == ["sweep"]


def test_only_one_worker_does_a_chore_at_a_time(sweep):
    calls = []
    sweep.work = lambda: (calls.append(1), chores.do("sweep"))
    chores.do("sweep")
    assert calls == [1]


def test_a_failure_is_noted_and_tried_again_later(sweep):
    sweep.work = lambda: 1 / 0
    chores.do("sweep")
    state = ChoreState.objects.get()
    assert "ZeroDivisionError" in state.error and state.due_at is not None
