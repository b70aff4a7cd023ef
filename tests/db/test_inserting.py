from django.utils import timezone

from crawlmgr.db import inserting
from sites.models import Site
from stages.models import Page


def test_rows_come_back_as_they_went_in_and_a_known_key_changes_only_the_named_fields(state):
    site, now = Site.objects.create(start_urls=["https://example.com/"]), timezone.now()

    def pages(count, text):
        urls = (f"https://example.com/{number}" for number in range(count))
        return [
            Page(site=site, key=Page.key_for(site.pk, url), url=url, checked_at=now, etag=text, detail=text)
            for url in urls
        ]

    first, second = pages(700, "'; %s -- é"), pages(701, "new")  # more than fit in one statement
    inserting.insert(first, "key")
    inserting.insert(second, "key", update=["etag"])
    assert [page.pk for page in second[:700]] == [page.pk for page in first]
    stored = Page.objects.in_bulk()
    assert [(stored[page.pk].key, stored[page.pk].checked_at) for page in second] == [
        (page.key, now) for page in second
    ]
    assert {(stored[page.pk].etag, stored[page.pk].detail) for page in first} == {("new", "'; %s -- é")}
