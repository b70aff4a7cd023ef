import io
import json

import pytest
from django.core.exceptions import ValidationError

from crawlmgr import extract
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.platforms.linkedin import LinkedIn, export
from sites import secrets
from tests.support.crawling import add_site, crawl
from tests.support.documents import zipped
from tests.support.processes import read_jsonl
from tests.support.web import Answer, text

pytestmark = pytest.mark.one_database

PROFILE = "https://www.linkedin.com/in/ada"
POST = "https://www.linkedin.com/feed/update/urn%3Ali%3Ashare%3A"
EXPORT = {
    "Export/Profile.csv": "\ufeffFirst Name,Last Name,Maiden Name,Address,Birth Date,Headline,Summary,Industry,"
    "Zip Code,Geo Location\r\nAda,Pilot,PRIVATE,PRIVATE,PRIVATE,Harbour pilot,"
    '"Guides ships,\r\nby night",Maritime,PRIVATE,Leith',
    "Export/Positions.csv": "Company Name,Title,Description,Location,Started On,Finished On\n"
    "Forth Ports,Pilot,,,Jan 2020,",
    "Export/Education.csv": "School Name,Start Date,End Date,Notes,Degree Name,Activities\n"
    "Nautical College,2010,2013,,BSc,",
    "Export/Skills.csv": "Name\nNavigation\nKnots",
    "Export/Shares_123.csv": "Date,ShareLink,ShareCommentary,SharedUrl,MediaUrl,Visibility\n"
    f'2024-05-06 07:08:09,{POST}1,"Fog today."\n""\n"We waited, then sailed.",,,MEMBER_NETWORK\n'
    f'2024-06-01 10:00:00,{POST}2,"She said "slow", so we were",https://example.org/a,,PUBLIC\n'
    f"2024-06-02 10:00:00,{POST}3,,,,PUBLIC\n",
    "Export/messages.csv": "FROM,CONTENT\nPRIVATE,PRIVATE",
    "Export/Connections.csv": "First Name,Last Name\nPRIVATE,PRIVATE",
}
GRAPH = [
    {"@type": "WebPage", "name": "Not the member"},
    {
        "@type": "Person",
        "name": "Ada Pilot",
        "jobTitle": ["Harbour pilot", "****** *****"],
        "description": "Guides ships",
        "address": {"addressLocality": "Leith"},
        "worksFor": [{"name": "Forth Ports", "member": {"startDate": "2020-01"}}, {"name": "***** ***"}],
        "alumniOf": [{"name": "Nautical College", "member": {"startDate": 2010, "endDate": 2013}}],
    },
    {"@type": "SocialMediaPosting", "articleBody": "Fog today.", "url": f"{POST}1", "author": {"name": "Ada Pilot"}},
]
PAGE = (
    f'<!doctype html><link rel="canonical" href="{PROFILE}"><a href="/in/bo">Bo</a>'
    f'<script type="application/ld+json">{json.dumps({"@graph": GRAPH})}</script>'
)
PAGE_TEXT = (
    "# Ada Pilot\n\nHarbour pilot\n\nLeith\n\n## About\n\nGuides ships\n\n## Experience\n\n### Forth Ports\n\n"
    "2020-01 to present\n\n## Education\n\n### Nautical College\n\n2010 to 2013"
)


@pytest.fixture
def linkedin(state, serve, hosts, monkeypatch):
    monkeypatch.setattr(LinkedIn, "delay", 0)
    web = serve({"/in/ada": Answer(PAGE)})
    hosts["www.linkedin.com"], web.profile = web.host, f"http://www.linkedin.com:{web.port}/in/ada"
    return web


def test_an_export_gives_the_profile_and_posts_with_no_request_and_nothing_private(state):
    crawled = crawl(PROFILE, linkedin_export=io.BytesIO(zipped(EXPORT)))
    records = {record.url: record for record in crawled.records}
    profile = records.pop(PROFILE)
    assert profile.source == "linkedin-com-in-ada"
    assert (profile.title, profile.fields["skills"]) == ("Ada Pilot", ["Navigation", "Knots"])
    for part in (
        "Guides ships,\nby night",
        "### Pilot, Forth Ports\n\nJan 2020 to present",
        "### BSc, Nautical College",
    ):
        assert part in profile.text
    assert {url: record.text for url, record in records.items()} == {
        f"{POST}1": "Fog today.\n\nWe waited, then sailed.",
        f"{POST}2": 'She said "slow", so we were',
    }
    assert "PRIVATE" not in secrets.reveal(crawled.site.linkedin_export) + repr(crawled.records)


def test_extract_reads_an_export_and_a_saved_page(tmp_path):
    (tmp_path / "export.zip").write_bytes(zipped(EXPORT))
    (tmp_path / "saved.html").write_text(PAGE)
    extract.main([str(tmp_path / "export.zip"), str(tmp_path / "saved.html"), "-o", str(tmp_path / "out.jsonl")])
    *exported, profile, post = read_jsonl(tmp_path / "out.jsonl")
    assert [record["fields"]["kind"] for record in exported] == ["profile", "post", "post"]
    assert (profile["url"], profile["text"]) == (PROFILE, PAGE_TEXT)
    assert (post["url"], post["text"], post["metadata"]["author"]) == (f"{POST}1", "Fog today.", "Ada Pilot")


def test_a_page_that_robots_txt_forbids_is_refused_with_a_pointer_to_the_export(linkedin):
    linkedin.routes["/robots.txt"] = text("User-agent: *\nDisallow: /")
    run = crawl(linkedin.profile).run
    assert run.reason == Reason.ROBOTS_FORBIDS and "--linkedin-export" in run.detail
    assert linkedin.paths == ["/robots.txt"]


def test_a_permitted_page_is_read_with_no_login_and_a_wall_is_not_tried_again(linkedin):
    assert crawl(linkedin.profile, cookies=["li_at=a-members-session"]).holding(PAGE_TEXT) == 1
    assert linkedin.page_paths == ["/in/ada"] and not any(asked.headers["Cookie"] for asked in linkedin.log)

    linkedin.routes["/in/ada"] = Answer(status=999)
    run = crawl(linkedin.profile).run
    assert run.reason == Reason.ACCESS_DENIED and "--linkedin-export" in run.detail
    assert linkedin.page_paths == ["/in/ada"] * 2


def test_what_is_no_export_is_refused(db, monkeypatch):
    monkeypatch.setattr(export, "MAX_BYTES", 10_000)
    for url, archive, message in [
        (PROFILE, b"plain words", "not a readable ZIP"),
        (PROFILE, zipped({"messages.csv": "a,b"}), "not a LinkedIn export"),
        (PROFILE, zipped({"Profile.csv": "x" * 20_000}), "exceed"),
        ("https://example.org/", zipped(EXPORT), "must be the member's profile"),
    ]:
        with pytest.raises(ValidationError, match=message):
            add_site(url, linkedin_export=io.BytesIO(archive))
