"""Rules and values, on single pages."""

import json

import pytest

from crawlmgr.engine.documents import ExtractionSettings, RuleTexts
from crawlmgr.engine.extraction import extract_items
from crawlmgr.engine.fields import values
from crawlmgr.engine.outcomes import PageError
from crawlmgr.engine.replies import Reply

URL = "http://shop.test/ropes/"


def extract(body, *fields, type="text/html", **selectors):
    reply = Reply(URL, 200, [("Content-Type", type)], body.encode())
    return extract_items(reply, "shop", ExtractionSettings(rules=RuleTexts(fields, **selectors)))


def fields_of(*arguments, **options):
    return [record.fields for record in extract(*arguments, **options).records]


def jsonld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


@pytest.mark.parametrize(
    ("written", "language", "number"),
    [
        ("£1,299.50", "en", 1299.5),
        ("1.299,50 €", "en", 1299.5),
        ("1.299 €", "de", 1299),
        ("1.299", "en", 1.299),
        ("1,299", "de", 1.299),
        ("12,5 kg", "en", 12.5),
        ("1\u202f299,00", "fr", 1299),
        ("CHF 1’299.–", "de", 1299),
        ("₹1,23,456", "en", 123456),
        ("-$5.20", "en", -5.2),
        ("SKU-42", "en", 42),
        ("4.5 out of 5", "en", 4.5),
        ("80 m²", "en", 80),
        ("１２３円", "ja", 123),
        ("1.2.3", "en", None),
        ("free", "en", None),
        ("9e999", "en", None),
    ],
)
def test_a_number_is_read_as_its_page_writes_numbers(written, language, number):
    assert values.number(written, values.Locale(URL, language)) == number


def test_a_date_is_read_only_if_it_is_whole():
    days = {
        ("2026-03-04T23:30:00-05:00", ""): "2026-03-04",
        ("Posted on March 4, 2026 by Ann", "en"): "2026-03-04",
        ("4. März 2026", "de"): "2026-03-04",
        ("04.03.2026", ""): "2026-03-04",
        ("04/03/2026", "en-GB"): "2026-03-04",
        ("04/03/2026", "fr"): "2026-03-04",
        ("03/04/2026", "en-US"): "2026-03-04",
        ("2026年3月4日", "ja"): "2026-03-04",
        **dict.fromkeys([("2026-13-45", ""), ("3 days ago", "en"), ("March 4", "en"), ("March 2026", "en")]),
    }
    assert {case: values.day(case[0], values.Locale(URL, case[1])) for case in days} == days


def test_values_come_from_the_attribute_that_holds_them():
    body = """<base href="/shop/"><meta name=brand content=Reef><time datetime="2026-03-04">Wednesday</time>
    <span itemprop=price content="1299.000">1.299 €</span><img src="data:," data-src="a.png">
    <a href="javascript:x()">b</a>
    <div id=d>one<br>two<script>no</script><b>fold</b></div><p title="AT&amp;amp;T">"""
    rules = ["brand = meta[name=brand]", "day date = time", "price number = [itemprop=price]", "image url = img"]
    rules += ["link url = a", "d = #d", "own list = #d::text", "bold number = xpath:count(//b)"]
    assert fields_of(body, *rules) == [
        {
            **{"brand": "Reef", "day": "2026-03-04", "price": 1299, "image": "http://shop.test/shop/a.png"},
            **{"link": None, "d": "one twofold", "own": ["one", "two"], "bold": 1},
        }
    ]


def test_selectors_see_the_tree_that_a_browser_builds():
    body = "<table><tr><td>Rope<td>3<tr><td>Oar<td>4</table><a href=/x><div><h2>Net</h2></div></a>"
    found = extract(body, "name = td:first-child", "count number = ./td[2]", item="table > tbody > tr")
    assert [record.fields for record in found.records] == [{"name": "Rope", "count": 3}, {"name": "Oar", "count": 4}]
    assert "Rope" in found.records[0].text and "3" in found.records[0].text
    assert extract("<ul><li>Rope<li>Oar", item="li").records[0].text == "Rope"
    assert fields_of(body, "name = a > div > h2") == [{"name": "Net"}]


def test_jsonld_items_follow_references_in_their_graph():
    products = [{"@type": "Product", "name": name, "brand": {"@id": "#b"}} for name in ("Rope", "Oar")]
    body = jsonld({"@graph": [*products, {"@type": "Brand", "@id": "#b", "name": "Reef"}]}) + "<div id=app></div>"
    assert fields_of(body, "name = jsonld:name", "brand = jsonld:brand.name", item="jsonld:Product") == [
        {"name": "Rope", "brand": "Reef"},
        {"name": "Oar", "brand": "Reef"},
    ]


def test_json_and_xml_have_items_too():
    expected = [{"name": "Rope", "price": 3}, {"name": "Oar", "price": 4.5}]
    data = json.dumps({"results": [{"name": "Rope", "price": 3}, {"name": "Oar", "price": "4.50"}]})
    rules = ("name = json:name", "price number = json:price")
    assert fields_of(data, *rules, item="json:results", type="application/json") == expected
    assert fields_of(data, "dear = json:results[?price > `3`].name", type="application/json") == [{"dear": None}]
    xml = '<shop xmlns="urn:a"><Part price="3"><Name>Rope</Name></Part><Part price="4.5"><Name>Oar</Name></Part></shop>'
    assert fields_of(xml, "name = Name", "price number = @price", item="Part", type="application/xml") == expected


def test_an_item_keeps_its_id_when_it_moves_and_with_a_key_when_it_changes():
    def ids(rows, *rules):
        return {one.fields["sku"]: one.id for one in extract("".join(rows), *rules, item="li").records}

    rope, oar = "<li id=r>Rope 3</li>", "<li id=o>Oar 4</li>"
    assert ids([rope, oar], "sku = @id") == ids([oar, rope], "sku = @id")
    assert ids([rope], "sku = @id") != ids([rope.replace("3", "5")], "sku = @id")
    assert ids([rope], "sku key = @id") == ids([rope.replace("3", "5")], "sku key = @id")
    assert len({one.id for one in extract(rope * 3, "sku key = @id", item="li").records}) == 3


@pytest.mark.parametrize(
    ("body", "selectors", "words"),
    [
        ("<p>Some text", {"item": ".card"}, "no items: nothing matches .card"),
        ("<p>Some text", {"content": "main"}, "no main text: nothing matches main"),
        ("<i>x</i>" * 10_001, {"item": "i"}, "10,001 items"),
    ],
    ids=["item", "content", "limit"],
)
def test_a_page_that_the_selectors_do_not_fit_says_so(body, selectors, words):
    with pytest.raises(PageError) as raised:
        extract(body, **selectors)
    assert words in str(raised.value)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (".price", "is not a rule"),
        ("a[href=x]", "is not a rule"),
        ("price money = .a", "'money' is not one of"),
        ("price number date = .a", "both number and date"),
        ("price = ", "1 to 2,000 characters"),
        ("price = div[", "not valid CSS"),
        ("price = a::before", "only pseudo-elements"),
        ("price = a:nonsense", "not valid CSS"),
        ("price = svg|a", "not valid CSS"),
        ("price = //div[", "not valid XPath"),
        ("price = //a[matches(., 'x')]", "no function matches()"),
        ("price = //a[contains(.)]", "not valid XPath"),
        ("price = //a[$x]", "variables"),
        ("price = jsonld:Product..price", "not valid JSON-LD"),
        ("price = json:a[", "not valid JMESPath"),
        ("price = json:a[?nope(b)]", "not valid JMESPath"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(rule, words):
    with pytest.raises(ValueError) as raised:
        RuleTexts((rule,)).parsed()
    assert words in str(raised.value)
