"""GitHub, against a local stand-in for its API."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.utils import timezone

from crawlmgr.engine.library.reader import Reader
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.platforms.github import GitHub
from crawlmgr.engine.platforms.github import api as github_api
from stages import operations
from stages.execution.loop import Loop
from stages.models import Page, Run
from tests.support.crawling import add_site, crawl, finish, rerun
from tests.support.documents import PNG
from tests.support.github import TOKEN, GitHubApi, Repository
from tests.support.processes import read_jsonl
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


def licences(crawled):
    return {record.metadata["license"] for record in crawled.records}


def test_an_export_by_licence_keeps_a_repositorys_files_but_not_its_issues(api, tmp_path):
    crawled = crawl(HOME, platform_extras=["issues"])
    call_command("export", "--license", "MIT", "--output", tmp_path / "out.jsonl")
    kept = {record["url"] for record in read_jsonl(tmp_path / "out.jsonl")}
    assert len(kept) == 5 and kept == {record.url for record in crawled.records if "/issues/" not in record.url}


@pytest.mark.parametrize("start", ["", "/tree/main/docs"])
def test_unchanged_files_follow_a_change_of_licence(api, start):
    assert licences(crawl(HOME + start)) == {"MIT"}
    for spdx_id, expected in [("Apache-2.0", "Apache-2.0"), ("NOASSERTION", "")]:
        api.repositories["harbour/tides"].details["license"] = {"spdx_id": spdx_id}
        assert licences(crawl(HOME + start)) == {expected}


def test_files_that_were_stored_without_their_licence_get_it_in_the_next_run(api, monkeypatch):
    with monkeypatch.context() as earlier:
        for name in ("tagged", "linked"):
            earlier.setattr(github_api.licences, name, lambda reply, licence: reply)
        assert licences(crawl(HOME)) == {"MIT", ""} and not Page.objects.filter(etag__contains="MIT")
    assert licences(crawl(HOME)) == {"MIT"}


def test_the_licence_is_asked_for_once_in_a_run_and_a_limit_on_that_loses_it_for_no_file(api, clock, settings):
    settings.SLICE_SECONDS = 0
    api.secondary = {"/repos/harbour/tides/license": (403, {})}
    crawled, _ = crawl_through_parkings(clock, f"{HOME}/tree/main/docs")
    assert len(crawled.records) == 2 and licences(crawled) == {"MIT"}
    assert [asked.status for asked in api.web.log if "/license" in asked.path] == [403, 200]


@pytest.mark.parametrize(("most", "trees"), [(github_api.MAX_TREE_BYTES, 1), (0, 4)])
def test_a_tree_past_the_body_limit_is_read_whole_or_else_folder_by_folder(api, settings, monkeypatch, most, trees):
    settings.LIMITS = replace(settings.LIMITS, body_bytes=3000)
    monkeypatch.setattr(github_api, "MAX_TREE_BYTES", most)
    code = {f"{folder}/{number}.c": "" for folder in ("docs", "src", "vendor") for number in range(20)}
    api.repositories["harbour/tides"].files = code | {"docs/use.md": "Use it daily.", "src/README.md": "It is in C."}
    crawled = crawl(HOME)
    assert sorted(by_url(crawled)) == ["", "/blob/HEAD/docs/use.md", "/blob/HEAD/src/README.md"]
    assert sum("/git/trees/" in path for path in api.web.paths) == trees
    assert not crawled.stage("fetch").outcomes["failed"]


def test_a_folder_that_github_cannot_list_whole_is_a_failure_and_gives_what_was_listed(api):
    api.repositories["harbour/tides"].files = {f"{name}.md": f"All about {name}" for name in ("a", "b", "c")}
    api.most_in_tree = 2
    crawled = crawl(HOME)
    assert len(crawled.records) == 3
    assert crawled.fates("extract")["/harbour/tides/tree/HEAD?flat=1"] is Reason.TRUNCATED


def test_an_lfs_pointer_is_no_record_but_a_page_about_one_is(api):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 12345\n"
    files = {"docs/big.md": pointer, "docs/big.pdf": pointer, "docs/lfs.md": f"{pointer}\nThat is a pointer."}
    api.repositories["harbour/tides"].files = files
    crawled = crawl(HOME)
    assert sorted(by_url(crawled)) == ["", "/blob/HEAD/docs/lfs.md"]
    assert crawled.stage("extract").reasons[Reason.UNWANTED_TYPE] == 2


@pytest.mark.parametrize(
    ("start", "ref", "paths"),
    [
        ("tree/release/1.0/docs", "release%2F1.0", ["docs/old.md"]),
        ("tree/release/1.0", "release%2F1.0", ["README.md", "docs/old.md"]),
        ("tree/release%2F1.0/docs", "release%2F1.0", ["docs/old.md"]),
        ("blob/release/1.0/docs/old.md", "release%2F1.0", ["docs/old.md"]),
        ("blob/release/1.0/docs", "release%2F1.0", ["docs/old.md"]),
        ("blob/refs/heads/release/1.0/README.md", "release%2F1.0", ["README.md"]),
        ("tree/v/1/final/docs", "v%2F1%2Ffinal", ["docs/old.md"]),
        ("tree/v1/docs/old.md", "v1", ["docs/old.md"]),
    ],
)
def test_a_branch_or_tag_is_told_from_the_path_and_has_its_own_licence(api, start, ref, paths):
    old = Repository({"README.md": "Begin here", "docs/old.md": "How it was"}, details={"license": {"spdx_id": "ISC"}})
    refs = dict.fromkeys(["heads/release/1.0", "tags/v/1/final", "tags/v1"], old)
    api.repositories["harbour/tides"].refs = refs | {"heads/release/1": tides(), "heads/release/1.0.1": tides()}
    crawled = crawl(f"{HOME}/{start}")
    assert sorted(by_url(crawled)) == [f"/blob/{ref}/{path}" for path in paths] and licences(crawled) == {"ISC"}


def test_a_blob_url_gives_a_folders_files_and_never_the_apis_description(api):
    assert sorted(by_url(crawl(f"{HOME}/blob/main/docs"))) == [
        "/blob/main/docs/first%20steps.rst",
        "/blob/main/docs/manual.pdf",
    ]
    repository = api.repositories["harbour/tides"]
    repository.submodules = ["charts"]
    assert "a submodule" in crawl(f"{HOME}/blob/main/charts").run.detail
    repository.files["listing.json"] = '[{"type": "file", "path": "a", "sha": "1"}]'
    assert "/blob/main/listing.json" in by_url(crawl(f"{HOME}/blob/main/listing.json"))
    assert crawl(f"{HOME}/tree/release/9/docs").run.reason == Reason.NOT_FOUND


def test_a_refusal_is_told_in_githubs_own_words(api):
    message = "Resource protected by organization SAML enforcement."
    api.web.routes["/repos/harbour/tides"] = Answer(f'{{"message": "{message}"}}', 403, "application/json")
    run = crawl(HOME).run
    assert run.reason == Reason.ACCESS_DENIED and f"HTTP 403: {message}" in run.detail


def test_waits_double_while_a_secondary_limit_lasts_and_start_anew_after_it(api, clock):
    api.secondary = {"/repos/harbour/tides/git": (403, {}), "/repos/harbour/tides/contents/LICENSE": (403, {})}
    api.refusals_left = 2
    crawled, waits = crawl_through_parkings(clock, HOME)
    assert [round(wait / 60) for wait in waits] == [1, 2, 4, 1]
    assert len(crawled.records) == 5 and not api.too_early


def test_a_read_of_a_repository_gives_its_readme_the_licence_at_no_further_request(api):
    (reading,) = Reader(allow_private=True, delay=0, cache=False).read(HOME)
    assert [record.metadata["license"] for record in reading.records] == ["MIT", "MIT"] and len(api.web.log) == 2
