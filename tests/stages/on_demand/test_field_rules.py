"""Rules in a crawl, in the admin and in the API."""

import json

import pytest

from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Refused
from sites import flags
from sites.models import Site
from stages.models import Run
from tests.support.crawling import add_site, crawl, finish, rerun
from tests.support.web import Answer, page, prose

pytestmark = pytest.mark.one_database

RULES = ["name required = h2", "price number required = .price", "link url = a"]
LIVE = {"X-Refresh": "1"}


def product(name, price):
    data = json.dumps({"@type": "Product", "sku": "R-1", "offers": [{"price": price}]})
    return Answer(
        f"""<html lang=en><title>Rope</title><script type="application/ld+json">{data}</script>
        <aside>Other people bought oars.</aside>
        <main><h1>{name}</h1><div class=offer>Subscribe today!</div>{prose("rope", 6)}</main>
        <footer><i>hemp</i><i>laid</i><time>2026-03-04</time><a href="manual">Manual</a></footer>"""
    )


def card(name, price):
    return f'<li class=card><h2>{name}</h2><span class=price>{price}</span><a href="/buy?{len(name)}">Buy</a></li>'


@pytest.fixture
def shop(state, serve):
    first = [card("Rope", "$3"), card("&lt;script&gt;alert(1)&lt;/script&gt;", "$4"), card("Net", "Ask us")]
    head = '<title>Shop</title><link rel=canonical href="/"><a href=/2>2</a><a href=/3>3</a><a href=/about>About</a>'
    return serve(
        {
            "/": Answer(f"{head}<ul>{''.join(first)}</ul>"),
            "/2": Answer(f"{head}<ul>{card('Rope', '$3')}{card('Rope', '$5')}{card('', '')}</ul>"),
            "/3": Answer(f"{head}<ul>{card('Sail', 'Sold')}</ul>"),
            "/about": page("the shop"),
        }
    )


def crawl_cards(shop, **options):
    return crawl(shop, **{"field_rules": RULES, "item_selector": ".card", "exclude": ["/buy"]} | options)


def test_each_language_and_type_fills_a_record_and_a_rerun_needs_no_site(state, serve):
    routes = {"/a": product("Rope", "12.50"), "/b": product("Rope", "14"), "/c": product("Rope", "14")}
    web = serve(routes | {"/": page("the shop", *routes)})
    rules = ["name required = h1", "price number = jsonld:Product.offers.price", "since date = //time"]
    rules += ["manual url = footer a::attr(href)", "tags list = xpath://footer/i", "colour = .colour"]
    crawled = crawl(web, field_rules=rules, content_selector="main", remove_selectors=[".offer"], follow_only=["/$"])

    cheap, dear = sorted(crawled.records, key=lambda record: record.fields["price"])
    assert cheap.fields == {
        **{"name": "Rope", "price": 12.5, "since": "2026-03-04", "manual": f"{web.url}manual"},
        **{"tags": ["hemp", "laid"], "colour": None},
    }
    # The same text with another price is no duplicate; with the same price it is.
    assert cheap.text == dear.text and crawled.stage("dedupe").reasons[Reason.EXACT_DUPLICATE] == 1
    assert cheap.text.startswith("# Rope") and not crawled.holding("Subscribe") and not crawled.holding("oars")

    web.stop()
    add_site(web, field_rules=["sku = jsonld:Product.sku"], content_selector="aside")
    (record,) = rerun(crawled, "extract").records
    assert (record.text, record.fields) == ("Other people bought oars.", {"sku": "R-1"})


def test_a_removal_alone_leaves_the_choice_of_text_to_the_extractor(state, serve):
    web = serve({"/": page("the shop", extra="<p class=note>Our prices rise with every tide, so order now.</p>")})
    crawled = crawl(web, remove_selectors=["//p[@class='note']"])
    assert crawled.holding("tells of the shop") and not crawled.holding("order now")


def test_items_are_records_and_invalid_ones_are_counted_with_the_reason(shop, api, admin):
    crawled = crawl_cards(shop)
    assert sorted((one.title[:8], one.fields["price"]) for one in crawled.records) == [
        ("<script>", 4),
        ("Rope", 3),
        ("Rope", 5),
    ]
    assert crawled.fates("extract") == {
        **{"/": Reason.SOME_INVALID, "/2": Reason.SOME_INVALID},
        **{"/3": Reason.INVALID_RECORD, "/about": Reason.NO_ITEMS},
    }
    faults = {"price is not a number": 2, "name is missing": 1, "price is missing": 1}
    for run in (crawled.run, crawl(shop).run):  # the second reuses what the first extracted
        (stage,) = [one for one in api.get(f"runs/{run.pk}/").json()["stages"] if one["stage"] == "extract"]
        assert (stage["produced"], stage["invalid"], stage["faults"]) == (4, 3, faults)
    (row,) = api.all(f"runs/{run.pk}/urls/?stage=extract&reason=invalid_record")
    assert (row["url"], row["detail"]) == (f"{shop.url}3", "price is not a number")
    assert len(api.all(f"runs/{crawled.run.pk}/urls/?stage=extract&outcome=records")) == 2
    shown = admin.get(f"/admin/runs/{run.pk}/").text
    assert "<b>3</b> invalid records" in shown and "price is not a number <b>2</b>" in shown


def test_a_site_s_preview_shows_fields_as_text(shop, admin):
    site = add_site(shop, field_rules=["items list = h2"])
    shown = admin.post(f"/admin/sites/{site.slug}/preview/", headers=LIVE).text
    assert "&quot;items&quot;: [ &quot;Rope" in " ".join(shown.split()) and "<script" not in shown


def test_rules_are_previewed_on_stored_pages_and_then_saved(shop, api_as, admin_as):
    api, admin = api_as("operator"), admin_as("operator")
    site = add_site(shop, exclude=["/buy"])
    address, typed = f"/admin/sites/{site.slug}/rules/", {"field_rules": "\n".join(RULES), "item_selector": ".card"}
    assert "run the site first" in admin.get(address).text
    assert api.post("rule-preview/", {"site": site.slug}).status_code == 409
    crawl(shop)
    shop.log.clear()

    found = api.post("rule-preview/", {"site": site.slug, "field_rules": RULES, "item_selector": ".card"}).json()
    pages = {one["url"].removeprefix(shop.origin): one for one in found["pages"]}
    assert {path: (one["records"], one["invalid"]) for path, one in pages.items()} == {
        **{"/": (2, 1), "/2": (2, 1), "/3": (0, 1), "/about": (0, 0)}
    }
    (item,) = pages["/3"]["items"]
    assert (item["fields"]["name"], item["invalid"]) == ("Sail", "price is not a number")
    for part, paths in {shop.url: [shop.url], "abou": [f"{shop.url}about"]}.items():
        assert [
            one["url"] for one in api.post("rule-preview/", {"site": site.slug, "url": part}).json()["pages"]
        ] == paths

    live = admin.post(address, typed, headers=LIVE).text
    assert "&lt;script&gt;alert(1)" in live and "<script" not in live and "<form" not in live
    assert "price is not a number" in live and "Nothing matches .card" in live
    assert "not valid CSS" in admin.post(address, typed | {"item_selector": "li[", "save": ""}).text
    assert not Site.objects.get().item_selector

    assert admin.post(address, typed | {"rerun": ""}).url == f"/admin/runs/{Run.objects.get().pk}/"
    assert len(finish(Run.objects.get())[0].records) == 3
    assert shop.paths == []


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("field_rules", ["price = div["], "not valid CSS"),
        ("field_rules", ["a = h1", "a = h2"], "there twice"),
        ("item_selector", "//li[", "not valid XPath"),
        ("content_selector", "a::attr(href)", "must select elements"),
        ("remove_selectors", ["jsonld:Product"], "only CSS and XPath"),
        ("analytics_fields", ["title, price"], "is not one of"),
        ("analytics_fields", ["metadata.autor"], "metadata.author"),
    ],
)
def test_a_bad_option_is_refused_on_every_way_in(api, admin, option, value, words):
    answer = api.post("sites/", {"start_urls": "https://shop.test/", option: value})
    assert answer.status_code == 400 and words in answer.json()["fields"][option][0]
    typed = value if isinstance(value, str) else "\n".join(value)
    assert words in admin.post("/admin/preview/", {"start_urls": "not a url", option: typed}, headers=LIVE).text
    with pytest.raises(Refused, match=words):
        flags.flag_values({option: value})
    assert not Site.objects.exists()
