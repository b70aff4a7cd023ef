"""`crawl` and `demo`, as real processes."""

import signal

import pytest

from tests.support.processes import Installation, read_jsonl, wait_until
from tests.support.web import Answer, page, text, tree

QUICKLY = ("--allow-private", "--delay", "0")


def test_the_demo_works_in_an_empty_home_and_again(tmp_path):
    crawlmgr = Installation(tmp_path)
    for _ in range(2):
        done = crawlmgr("demo")
        assert "| Second and fifth | 2/12 |" in done.stdout and "> The rule of twelfths" in done.stdout
        assert "crawlmgr-demo: 5 records" in done.stderr and "a near duplicate" in done.stderr


def test_a_failed_site_sets_the_status_and_the_others_are_still_written(crawlmgr, serve):
    good, bad = serve(tree(3)), serve({"/": Answer(status=404)})
    crawlmgr.environment["CRAWLMGR_CONTACT"] = "https://team.example/bot"
    done = crawlmgr("crawl", good.url, bad.url, *QUICKLY, "--output", "out.jsonl", status=1)
    assert "failed: not found" in done.stderr and done.stdout == ""
    assert [record["url"] for record in read_jsonl(crawlmgr.folder / "out.jsonl")] == [
        good.origin + p for p in good.routes
    ]
    assert good.log[0].headers["User-Agent"].endswith("(+https://team.example/bot)")


def test_a_failure_does_not_empty_an_earlier_output(crawlmgr, serve):
    (output := crawlmgr.folder / "out.jsonl").write_text("earlier")
    done = crawlmgr("crawl", serve().url, "--output", output, status=1)
    assert "--allow-private" in done.stderr
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(
    ("routes", "status", "words"),
    [
        ({"/robots.txt": text("User-agent: *\nDisallow: /")}, 1, "forbidden by robots.txt"),
        ({"/": Answer("<div id=root></div><script src=app.js></script>")}, 0, "JavaScript shell"),
        ({"/": page("home", head="<meta name=robots content=noindex>")}, 0, "noindex"),
    ],
)
def test_a_crawl_that_yields_nothing_says_why(crawlmgr, serve, routes, status, words):
    assert words in crawlmgr("crawl", serve(routes).url, *QUICKLY, status=status).stderr


def test_ctrl_c_stops_cleanly_and_the_same_command_resumes(crawlmgr, serve):
    web = serve(tree(300), latency=0.05)
    process = crawlmgr.start("crawl", web.url, *QUICKLY)
    wait_until(lambda: len(web.log) > 8)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert "resumes" in process.log.read_text() and "Traceback" not in process.log.read_text()
    web.latency = 0
    crawlmgr("crawl", web.url, *QUICKLY)
    (run,) = crawlmgr.status(web.url)
    assert run["stages"][3]["produced"] == 300
    assert len(web.page_paths) <= 301


def test_no_wait_only_queues(crawlmgr, serve):
    web = serve(tree(2))
    crawlmgr("crawl", web.url, *QUICKLY, "--no-wait")
    assert ([run["status"] for run in crawlmgr.status()], web.log) == (["queued"], [])
    crawlmgr("cancel", web.url)
    assert "no unfinished run" in crawlmgr("cancel", web.url, status=2).stderr


@pytest.mark.parametrize("arguments", [["crawl"], ["crawl", "a.example", "--delay", "soon"], ["crawel"]])
def test_bad_usage_is_one_line_and_status_2(crawlmgr, arguments):
    (line,) = crawlmgr(*arguments, status=2).stderr.splitlines()
    assert line.startswith("error: ")
