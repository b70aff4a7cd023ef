import time
from concurrent.futures import ThreadPoolExecutor

from crawlmgr.engine.runtime.once import once


def test_threads_that_ask_together_get_the_same_thing():
    @once
    def make(name):
        time.sleep(0.02)
        return object()

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(make, "aaaabbbb"))) == 2
