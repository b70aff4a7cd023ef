"""GitHub, against a local stand-in for its API."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.platforms.github import GitHub
from stages import operations
from stages.execution.loop import Loop
from stages.models import Run
from tests.support.crawling import add_site, crawl, finish, rerun
from tests.support.documents import PNG
from tests.support.github import TOKEN, GitHubApi, Repository
from tests.support.web import Answer, pdf, redirect

pytestmark = pytest.mark.one_database

HOME = "https://github.com/harbour/tides"


def tides():
    files = {
        "README.md": "# Tides\n\n<p>Predicts high water.</p> ![chart](docs/chart.png)",
        "LICENSE": "Permission is hereby granted, free of charge",
        "docs/first steps.rst": "Install it with care.",
        "docs/manual.pdf": pdf("The printed manual"),
        "docs/chart.png": PNG,
        "src/tides.py": "def high_water():\n    return 12",
        "node_modules/left/README.md": "Somebody else's words",
        "package-lock.json": "{}",
    }
    issues = [
        {"title": "Wrong at neaps", "body": "It is an hour off.", "thread": ["Which port?", "Leith.", "Mended."]},
        {"title": "A change", "pull_request": {}},
        {"title": "Add Dover", "body": None, "state": "closed", "labels": [{"name": "ports"}]},
    ]
    licence = {"spdx_id": "MIT", "name": "MIT License"}
    return Repository(files, issues, {"description": "Tide tables", "license": licence, "stargazers_count": 7})


@pytest.fixture
def api(state, serve, monkeypatch):
    api = GitHubApi({"harbour/tides": tides()}, organisations=["harbour"])
    api.web = serve({"*": api})
    monkeypatch.setenv("CRAWLMGR_GITHUB_API_URL", api.web.url)
    monkeypatch.delenv("CRAWLMGR_GITHUB_TOKEN", raising=False)
    monkeypatch.setattr(GitHub, "delay", 0)
    return api


def by_url(crawled):
    return {record.url.removeprefix(HOME): record for record in crawled.records}


def crawl_through_parkings(clock, url, **options):
    """Moves the clock to the end of each long wait. Returns the crawl and those waits, in seconds."""
    (run,), waits = operations.run_now([add_site(url, **options)], "test"), []

    def skip_wait():
        run.refresh_from_db()
        if run.status == Run.Status.PARKED and (wait := (run.wake_at - timezone.now()).total_seconds()) > 5:
            waits.append(wait)
            clock.advance(timedelta(seconds=wait))

    Loop([run.pk]).run(skip_wait)
    return finish(run)[0], waits


def test_a_repository_gives_its_details_licence_readme_and_documentation(api):
    crawled = crawl(HOME)
    records = by_url(crawled)
    files = ["LICENSE", "README.md", "docs/first%20steps.rst", "docs/manual.pdf"]
    assert sorted(records) == ["", *(f"/blob/HEAD/{path}" for path in files)]
    details, readme = records[""], records["/blob/HEAD/README.md"]
    assert (details.metadata["license"], details.fields["stars"]) == ("MIT", 7) and "Tide tables" in details.text
    assert (readme.title, readme.text) == ("Tides", tides().files["README.md"])
    assert readme.metadata["content_type"] == "text/markdown"
    assert readme.metadata["images"] == f"{HOME}/raw/HEAD/docs/chart.png"
    assert records["/blob/HEAD/docs/manual.pdf"].text == "The printed manual"
    fates = crawled.fates("discover")
    assert fates["/harbour/tides/issues"] is fates["/harbour/tides/blob/HEAD/src/tides.py"] is Reason.NOT_ASKED_FOR
    assert len(api.web.log) == 6 and not any(asked.headers["Authorization"] for asked in api.web.log)

    api.web.stop()
    assert by_url(rerun(crawled, "extract")) == records


def test_source_and_issues_come_on_request_page_by_page_and_are_then_asked_for_conditionally(api):
    api.most_per_page = 2
    records = by_url(crawl(HOME, platform_extras=["source", "issues"], platform_token=TOKEN))
    assert records["/blob/HEAD/src/tides.py"].text == "```py\ndef high_water():\n    return 12\n```"
    assert records["/issues/1"].text.endswith("Leith.\n\n## bo, 2024-05-07\n\nMended.")
    assert (records["/issues/3"].fields["state"], records["/issues/3"].fields["labels"]) == ("closed", ["ports"])
    assert len(records) == 8 and "/issues/2" not in records

    api.web.log.clear()
    used = api.used
    assert by_url(crawl(HOME)) == records
    assert {asked.status for asked in api.web.log} == {304} and api.used == used

    repository = api.repositories["harbour/tides"]
    repository.issues[0]["thread"].append("Thank you.")
    del repository.files["LICENSE"]
    records = by_url(crawl(HOME))
    assert records["/issues/1"].text.endswith("Thank you.") and "/blob/HEAD/LICENSE" not in records


@pytest.mark.parametrize(("owner", "listing"), [("harbour", "/orgs/harbour/repos"), ("ada", "/users/ada/repos")])
def test_an_organisation_or_user_gives_all_its_own_repositories(api, owner, listing):
    api.most_per_page = 2
    api.repositories = {
        f"{owner}/empty": Repository(),
        f"{owner}/forked": Repository(details={"fork": True}),
        f"{owner}/knots.pdf": Repository({"README.md": "How to tie a bowline"}),
    }
    crawled = crawl(f"https://github.com/{owner}")
    assert crawled.paths == [
        f"/{owner}{path}" for path in ("", "/empty", "/knots.pdf", "/knots.pdf/blob/HEAD/README.md")
    ]
    assert sum(path.startswith(listing) for path in api.web.paths) == 2
    assert not crawled.stage("fetch").outcomes["failed"]


def test_a_renamed_repository_a_truncated_tree_and_a_large_file_are_read_whole(api):
    files = {
        f"docs/{part}/{name}.md": f"{name} of {part}" for part in ("north", "south") for name in ("buoys", "reefs")
    }
    api.repositories["harbour/tides"].files = files | {"README.md": "Long" + " " * 1_100_000 + "indeed"}
    api.renamed, api.most_in_tree = {"ada/old": "harbour/tides"}, 3
    records = by_url(crawl("https://github.com/ada/old"))
    assert sorted(records) == ["", "/blob/HEAD/README.md", *(f"/blob/HEAD/{path}" for path in files)]
    assert records["/blob/HEAD/README.md"].text.endswith("indeed")


@pytest.mark.parametrize("left", [3, 0])
def test_the_hourly_limit_parks_the_run_until_it_is_reset(api, clock, left):
    api.used = 60 - left
    crawled, waits = crawl_through_parkings(clock, HOME)
    assert len(waits) == 1 and 3500 < waits[0] < 3610
    assert len(crawled.records) == 5 and not api.too_early
    assert [asked.status for asked in api.web.log].count(403) == (0 if left else 1)


def test_a_secondary_limit_parks_the_run_for_as_long_as_it_says_or_else_a_minute(api, clock):
    api.secondary = {
        "/repos/harbour/tides/git": (429, {"retry-after": 300}),
        "/repos/harbour/tides/issues/1/comments": (403, {}),
    }
    crawled, waits = crawl_through_parkings(clock, HOME, platform_extras=["issues"])
    assert [round(wait / 60) for wait in waits] == [5, 1]
    assert len(crawled.records) == 7 and crawled.holding("Mended.") and not api.too_early


def test_the_token_goes_to_no_other_host(api, serve, monkeypatch):
    monkeypatch.setenv("CRAWLMGR_GITHUB_TOKEN", TOKEN)
    other = serve()
    api.web.routes["/repos/harbour/tides"] = redirect(other.url)
    assert crawl(HOME).run.reason == Reason.BAD_REDIRECT
    assert api.web.log[0].headers["Authorization"] == f"Bearer {TOKEN}" and not other.log


def test_a_failure_names_its_cause(api, monkeypatch):
    with pytest.raises(ValidationError, match="no extra 'isues'; it has issues, source"):
        add_site(HOME, platform_extras=["isues"])
    assert "GitHub refused the token" in crawl(HOME, platform_token="ghp_a-wrong-token").run.detail
    assert crawl(f"{HOME}-unknown").run.reason == Reason.NOT_FOUND
    api.web.routes["/repos/harbour/odd"] = Answer("{}", type="application/json")
    assert crawl("https://github.com/harbour/odd").run.reason == Reason.BAD_REPLY
    monkeypatch.setenv("CRAWLMGR_GITHUB_API_URL", "no url")
    assert "CRAWLMGR_GITHUB_API_URL" in crawl("https://github.com/harbour/other").run.detail
