"""A page that kills or hangs whatever reads it fails alone, and the run goes on."""

import signal

from tests.support.web import Answer, page

POISON = """
import os, signal, time
from crawlmgr.engine.documents import Scan

def scan(reply):
    if reply.body == b"kills the fetcher":
        os.kill(os.getpid(), signal.SIGKILL)
    return Scan()

def extract(reply, settings):
    time.sleep(600 if reply.body == b"hangs" else 0)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_only_the_poisonous_pages_fail(install, serve):
    poisons = {
        f"/{n}": Answer(body, type="text/x-poison") for n, body in enumerate(["kills the fetcher", "kills", "hangs"])
    }
    web = serve({"/": page("home", "/before", *poisons, "/after"), "/before": page("a"), "/after": page("b")} | poisons)
    crawlmgr = install(CRAWLMGR_CONTENT_TYPES="text/x-poison=poison", CRAWLMGR_PARSE_SECONDS="2")
    (crawlmgr.folder / "poison.py").write_text(POISON)
    crawlmgr.environment["PYTHONPATH"] += f":{crawlmgr.folder}"
    command = ("crawl", web.url, "--allow-private", "--delay", "0")
    crawlmgr(*command, status=-signal.SIGKILL)
    crawlmgr(*command)
    assert crawlmgr.status()[0]["stages"][2]["reasons"] == {"extracted": 3, "crashed": 2, "hung": 1}
