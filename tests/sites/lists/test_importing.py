"""Which site a row means, and what happens to it."""

import io
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from crawlmgr.errors import Refused
from sites.models import Site
from stages import operations


def site(*start_urls, **options):
    return Site.objects.create(start_urls=list(start_urls), **options)


def test_importing_twice_changes_nothing(load):
    text = 'url,name,frequency\na.example,,daily\n"b.example, c.example",Same,\nc.example,Same,weekly\na.example,,daily'
    first = load(text)
    assert [change.site.pk for change in first.added] == [one.pk for one in Site.objects.order_by("id")]
    assert [change.site.slug for change in first.added] == ["a-example", "same", "same-2"]
    stored = list(Site.objects.values())
    assert stored[0]["next_run_at"]
    second = load(text)
    assert (second.added, second.changed, len(second.unchanged)) == ([], [], 3)
    assert list(Site.objects.values()) == stored


def test_an_absent_column_changes_nothing_and_an_empty_cell_means_the_default(load):
    one = site("http://a.example/", "http://a.example/b/", name="Mine", tags=["x"], delay=5, priority=3)
    [change] = load("url,name,tags,priority\na.example,,,7").changed
    assert change.fields == ["tags", "priority"]
    one.refresh_from_db()
    assert (one.name, one.tags, one.delay, one.priority) == ("Mine", [], 5, 7)
    assert one.start_urls == ["http://a.example/", "http://a.example/b/"]


def test_the_slug_counts_before_the_start_url(load):
    site("https://a.example/", slug="a")
    load("slug,url\na,b.example\nsecond,a.example")
    assert [(one.slug, *one.start_urls) for one in Site.objects.all()] == [
        ("a", "https://b.example/"),
        ("second", "https://a.example/"),
    ]
    assert load("slug,paused\na,yes").changed[0].fields == ["paused"]


def test_a_slug_that_a_later_row_gives_is_left_free_for_it(load):
    assert [c.site.slug for c in load("url,name,slug\na.example,News,\nb.example,,news").added] == ["news-2", "news"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slug,url\nother,a.example", "a slug cannot change"),
        ("slug,delay\nunknown,2", "needs a start URL"),
        ("url,delay\ntwin.example,2", "several sites start here (twin-1, twin-2)"),
        ("url,delay\nnew.example,2\nhttp://new.example/,3", "row 2 is the same site"),
        ("url\ngopher://a.example/", "gopher"),
        ("url\nhttps://a.example/ and more", "holds a space"),
    ],
)
def test_a_row_whose_site_is_in_doubt_is_a_problem(plan, text, message):
    site("https://a.example/")
    site("https://twin.example/", slug="twin-1")
    site("https://twin.example/", slug="twin-2")
    [problem] = plan(text).problems
    assert message in problem.message


def test_a_cron_expression_implies_its_frequency(load):
    assert load("url,cron\na.example,0 3 * * *").added[0].site.frequency == "cron"


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("url,allow_private\nnew.example,yes", "allow_private"),
        ("slug,allow_private\npublic,yes", "allow_private"),
        ("slug,url\nprivate,http://10.0.0.2/", "url"),
        ("url\nhttp://10.0.0.1/ http://10.0.0.2/", "url"),
        ("slug,further_hosts\nprivate,10.0.0.2", "further_hosts"),
        ("slug,url,allow_private,delay\nprivate,http://10.0.0.1/,yes,3", None),
        ("slug,url,allow_private\nprivate,b.example,no", None),
    ],
)
def test_only_an_admin_opens_the_way_to_private_addresses(plan, text, column):
    site("https://a.example/", slug="public")
    site("http://10.0.0.1/", slug="private", allow_private=True)
    made = plan(text, as_admin=False)
    assert [problem.column for problem in made.problems] == ([column] if column else [])
    assert len(made.added + made.changed) == (0 if column else 1)
    assert plan(text).problems == []


def test_a_plan_does_not_overwrite_what_changed_after_it_was_made(plan):
    one = site("https://a.example/", frequency="daily")
    made = plan("url,delay\nnew.example,1\na.example,2")
    Site.objects.update(allow_private=True)
    with pytest.raises(Refused, match="try again"):
        operations.apply_import(made)
    assert Site.objects.count() == 1

    moved_on = datetime(2040, 1, 1, tzinfo=UTC)
    Site.objects.update(allow_private=False, next_run_at=moved_on)
    operations.apply_import(made)
    one.refresh_from_db()
    assert (one.delay, one.next_run_at) == (2, moved_on)


def test_the_number_of_queries_does_not_grow_with_the_rows(load):
    def queries(rows, delay):
        with CaptureQueriesContext(connection) as captured:
            load("url,delay\n" + "".join(f"s{n}.example,{delay}\n" for n in range(rows)))
        return len(captured)

    queries(2, 1)
    assert queries(4, 2) == queries(2000, 3)
    assert Site.objects.filter(delay=3).count() == 2000


def test_a_file_with_problems_changes_nothing_unless_they_are_skipped(db, tmp_path):
    path = tmp_path / "sites.csv"
    path.write_text("URL,Frequency,Owner\na.example,daily,x\nb.example,often,y\n")
    out, err = io.StringIO(), io.StringIO()
    for flags in ([], ["--dry-run"]):
        with pytest.raises(CommandError, match="1 row has problems"):
            call_command("import_sites", path, *flags, stdout=out, stderr=err)
    call_command("import_sites", path, "--dry-run", "--skip-errors", stdout=out, stderr=err)
    assert not Site.objects.exists()
    assert "add a-example: https://a.example/" in out.getvalue()
    assert "ignored columns: Owner\nrow 3, Frequency: 'often'" in err.getvalue()
    call_command("import_sites", path, "--skip-errors", stdout=out, stderr=err)
    assert out.getvalue().endswith("1 added, 0 changed, 0 unchanged, 1 skipped\n")
    assert Site.objects.get().frequency == "daily"


def test_a_missing_file_is_named(db):
    with pytest.raises(CommandError, match=r"cannot read absent\.csv: No such file"):
        call_command("import_sites", "absent.csv")


def test_a_new_cron_expression_takes_effect_on_a_site_that_is_there(load):
    site("https://one.example/")
    load("url,cron\none.example,0 3 * * *")
    assert Site.objects.get().frequency == "cron"


def test_all_of_a_row_s_problems_are_named_at_once(plan):
    problems = plan("url;delay;cron;time_zone\nhttp://;-1;often;Mars\n3;1;;").problems
    assert sorted((one.row, one.column) for one in problems) == [
        *((2, column) for column in ("cron", "delay", "time_zone", "url")),
        (3, "url"),
    ]


def test_a_note_needs_no_heading_and_truth_may_be_german(plan):
    planned = plan("url;analytics;\none.example;WAHR;ask first\ntwo.example;FALSCH;")
    assert [change.site.analytics for change in planned.added] == [True, False]
    assert (planned.problems, planned.ignored_columns) == ([], ["column 3"])
