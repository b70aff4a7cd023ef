import pytest

from crawlmgr.engine.net.politeness import MAX_PAUSE, Pace
from crawlmgr.engine.replies import Reply

DATE = ("Date", "Sun, 06 Nov 1994 08:49:07 GMT")


def after(pace, count, seconds):
    for _ in range(count):
        pace.observe(Reply("http://a.example/", 200, [], seconds=seconds))
    return pace.delay(1)


@pytest.mark.parametrize(
    ("value", "pause"),
    [
        ("30", 30),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 30),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 30),
        ("Sun Nov  6 08:49:37 1994", 30),
        ("9" * 400, MAX_PAUSE),
        ("-5", 0),
        ("soon", 0),
    ],
)
def test_retry_after_in_every_spelling(value, pause):
    pace = Pace()
    pace.observe(Reply("http://a.example/", 429, [DATE, ("Retry-After", value)]))
    assert pace.delay(0) == pause


def test_the_delay_grows_as_a_host_slows_and_shrinks_as_it_recovers():
    pace = Pace()
    assert after(pace, 20, seconds=0.1) == 1
    assert after(pace, 4, seconds=3) > 3
    assert after(pace, 10, seconds=0.1) == 1


def test_a_host_that_was_always_slow_is_not_held_back():
    assert after(Pace(), 20, seconds=3) == 1


def test_refusals_double_the_penalty_and_successes_wear_it_off():
    pace = Pace()
    for _ in range(4):
        pace.slow_down()
    assert pace.delay(1) == 5
    assert 1 < after(pace, 3, seconds=0.1) < 5
    assert after(pace, 20, seconds=0.1) == 1
