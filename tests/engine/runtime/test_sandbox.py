import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from crawlmgr.engine import extraction
from crawlmgr.engine.limits import MEBIBYTE, Limits
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.runtime import cores, sandbox

LIMITS = Limits(parse_seconds=2, parse_bytes=300 * MEBIBYTE)


@pytest.mark.parametrize(
    ("poison", "reason"),
    [
        ("__import__('os').abort()", Reason.CRASHED),
        ("sum(__import__('itertools').count())", Reason.HUNG),
        ("bytearray(10**9)", Reason.TOO_LARGE),
        ("1 / 0", Reason.UNPARSEABLE),
    ],
)
def test_a_poisonous_item_fails_alone(poison, reason):
    before, failure, after = sandbox.each(eval, ["1", poison, "3"], LIMITS)
    assert (before, failure.reason, after) == (1, reason, 3)


def test_a_long_job_earns_time_with_each_step():
    step = f"__import__('sys').modules['{sandbox.__name__}'].progress(1), __import__('time').sleep(0.3)"
    assert list(sandbox.each(eval, [f"len([({step}) for _ in range(4)])"], Limits(parse_seconds=0.5))) == [4]


def test_an_item_is_not_blamed_for_a_death_that_does_not_repeat(tmp_path):
    mark = repr(f"{tmp_path}/died")
    once = f"2 if __import__('os').path.exists({mark}) else open({mark}, 'w') and __import__('os')._exit(9)"
    assert list(sandbox.each(eval, ["1", once, "3"], LIMITS)) == [1, 2, 3]


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux lets a thread choose its core")
def test_a_parser_has_every_core_though_a_thread_that_stays_on_one_started_it():
    def start():
        cores.stay_on(min(every))
        sandbox.close_idle()
        return os.sched_getaffinity(0), *sandbox.each(os.sched_getaffinity, [0], LIMITS)

    every = os.sched_getaffinity(0)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(start).result() == ({min(every)}, every)
    assert os.sched_getaffinity(0) == every


def test_a_prepared_child_has_loaded_the_extractor_before_its_first_page():
    sandbox.close_idle()
    sandbox.prepare(extraction.rehearse, LIMITS)
    loaded = partial(eval, "'crawlmgr.engine.extractors.native' in __import__('sys').modules")
    (child,) = sandbox._idle.pop(extraction.__name__)
    assert list(child.run(loaded, [{}], lambda: None)) == [True]


def test_items_that_together_pass_a_childs_memory_are_all_done_by_one_child(capfd):
    sandbox.close_idle()
    assert list(sandbox.each(len, [bytes(10 * MEBIBYTE + n) for n in range(32)], LIMITS)) == [
        10 * MEBIBYTE + n for n in range(32)
    ]
    assert len(sandbox._idle["builtins"]) == 1 and not capfd.readouterr().err


def test_an_item_that_a_child_cannot_hold_is_too_large_and_prints_no_traceback(capfd):
    limits = Limits(parse_bytes=80 * MEBIBYTE)
    before, failure, after = sandbox.each(len, [b"1", bytes(80 * MEBIBYTE), b"333"], limits)
    assert (before, failure.reason, after) == (1, Reason.TOO_LARGE, 3) and not capfd.readouterr().err
