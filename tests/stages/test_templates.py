"""What a site repeats round its content is left out."""

import pytest

from crawlmgr.system.takedown import operations as takedowns
from stages import templates
from stages.models import Run, SiteTemplate
from tests.support.crawling import crawl, rerun
from tests.support.jobs import files_holding, purge
from tests.support.processes import wait_until
from tests.support.web import NOUNS, Answer, prose

NOTICE = "Any use of this material requires a link to the Harbour Courier, which holds all rights to it."
WARNING = "Switch the pump off before you open its housing, or the impeller may start."
STEPS = prose("the steps that all guides share", 4)


def story(name, edition=0, more=""):
    others = "".join(f"<p>· <a href='#{noun}'>The {noun} is in the news again this week</a></p>" for noun in NOUNS[:4])
    body = f"<h1>News of the {name}</h1><div class='text'>{prose(f'{name} {edition}', 4)}{more}<p>{NOTICE}</p></div>"
    return Answer(
        f"<title>News of the {name}</title><table><tr><td>{body}<div class='more'>{others}</div></td></tr></table>"
    )


def paper(names=NOUNS[:8], **options):
    routes = {f"/{name}": story(name, **options) for name in names}
    return routes | {
        "/": Answer("<title>Courier</title>" + "".join(f"<a href='{path}'>{path}</a> " for path in routes))
    }


def texts(crawled):
    return {record.url.rpartition("/")[2]: record.text for record in crawled.records if "News of" in record.text}


def test_it_is_left_out_shown_and_can_be_switched_off(state, serve, admin, api):
    web = serve(paper())
    crawled = crawl(web, name="courier")
    assert len(texts(crawled)) == 8 and not any(
        NOTICE in text or "this week" in text for text in texts(crawled).values()
    )
    assert NOTICE in admin.get("/admin/sites/courier/").text
    assert {"text": NOTICE, "pages": 8} in api.get("sites/courier/template/").json()["left_out"]
    crawled = crawl(web, learn_template=False)
    assert crawled.holding(NOTICE) == 8 and not crawled.site.state.held
    assert api.get("sites/courier/template/").status_code == 404


def test_it_owes_nothing_to_the_order_or_pace_of_fetching_and_a_rerun_gives_the_same(state, serve, settings):
    settings.COMMIT_PAGES = 2  # so that batches are extracted before the template is known
    quick = crawl(serve(paper(), latency=0.05))
    settings.COMMIT_PAGES = 200
    expected = texts(crawl(serve(paper(NOUNS[:8][::-1])), connections=4))
    assert texts(quick) == expected == texts(rerun(quick, "extract"))


@pytest.mark.one_database
def test_new_and_changed_pages_rewrite_no_other_record_until_the_site_is_redesigned(state, serve):
    web = serve(paper(), etags=True)
    before = texts(crawl(web))
    web.routes = paper(NOUNS[:9]) | {"/anchor": story("anchor", 1)}
    after = texts(crawled := crawl(web))
    assert {name for name in after if after[name] != before.get(name)} == {"anchor", NOUNS[8]}
    assert crawled.holding(NOTICE) == 0 and SiteTemplate.objects.count() == 1
    for answer in web.routes.values():
        answer.body = answer.body.replace("<table><tr><td>", "<div class='new'>").replace(
            "</td></tr></table>", "</div>"
        )
    assert texts(crawl(web)) == after and SiteTemplate.objects.count() == 2


@pytest.mark.parametrize(
    ("more", "words"),
    [(f"<div class='admonition warning'><p>{WARNING}</p></div>", WARNING), (STEPS, STEPS[3:90])],
    ids=["a warning", "shared steps"],
)
@pytest.mark.one_database
def test_content_that_every_page_repeats_stays(state, serve, more, words):
    assert crawl(serve(paper(more=more))).holding(words) == 8


def test_a_takedown_leaves_no_example_of_the_site_s_text(state, serve):
    crawl(web := serve(paper()))
    takedowns.take_down(f"{web.url}anchor", "test", "")
    assert SiteTemplate.objects.get().left_out == []


@pytest.mark.one_database
def test_a_sentence_that_differs_only_by_its_numbers_stays(state, serve):
    routes = paper() | {
        f"/{name}": story(name, more=f"<p>The tide stood at {n} feet, as measured at the quay.</p>")
        for n, name in enumerate(NOUNS[:8])
    }
    crawled = crawl(serve(routes))
    assert (crawled.holding("The tide stood"), crawled.holding(NOTICE)) == (8, 0)


def test_a_takedown_knows_a_page_without_its_template_too(stored, serve):
    crawl(web := serve(paper()))
    mirror = crawl(serve(paper()), learn_template=False)
    takedowns.take_down(f"{web.url}{NOUNS[0]}", "test")
    purge()
    assert len(texts(mirror)) == 7 and files_holding(f"News of the {NOUNS[0]}", stored) == []


def test_a_copy_that_shows_only_under_the_template_leaves_no_earlier_wording_behind(stored, serve):
    crawl(web := serve(paper()))
    takedowns.take_down(f"{web.url}{NOUNS[0]}", "test")
    purge()
    mirror = serve(paper(more="<p>This mirror is kept up by volunteers, and is renewed every night.</p>"))
    assert crawl(mirror, learn_template=False).holding(words := f"News of the {NOUNS[0]}") == 1
    assert crawl(mirror, learn_template=True).holding(words) == 0
    purge()
    assert files_holding(words, stored) == []


def test_extraction_waits_for_the_last_page_where_the_first_show_a_template(state, serve, settings):
    settings.COMMIT_PAGES = 4
    routes = paper([f"{noun}-{end}" for noun in NOUNS[:8] for end in "ab"])

    def last(asked):
        wait_until(lambda: templates.awaited([Run.objects.get().pk]), 20)
        return story("last")

    crawled = crawl(serve(routes | {list(routes)[-2]: last}, latency=0.05))
    assert len(texts(crawled)) == 16 and crawled.holding(NOTICE) == 0
