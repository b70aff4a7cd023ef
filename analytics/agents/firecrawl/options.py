"""Firecrawl's requests, and the site options that they stand for. Unknown keys are ignored: clients send many."""

import re
from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from crawlmgr.engine import urls
from sites import validators

FORMATS = ("markdown", "html", "rawHtml", "links")
EVENTS = ("started", "page", "completed", "failed")
CRAWL_PAGES = 10_000

_NOT_DONE = {
    "actions": "crawlmgr does not click or type in pages",
    "ignoreRobotsTxt": "crawlmgr always obeys robots.txt",
    "allowExternalLinks": "a crawl stays on its site",
    "appendToId": "start another batch instead",
    "redactPII": "mask an export instead",
    **dict.fromkeys(["prompt", "extract", "jsonOptions", "agent"], "crawlmgr uses no language model"),
}


def _strings(most: int = 100) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), default=list, max_length=most)


class Options(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            if refused := {name: f"This is not supported: {why}." for name, why in _NOT_DONE.items() if data.get(name)}:
                raise ValidationError(refused)
            data = {name: value for name, value in data.items() if value is not None}
        return super().to_internal_value(data)


class Url(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        try:
            return urls.typed_url(super().to_internal_value(data))
        except ValueError as error:
            raise ValidationError(str(error)) from None


class Scraping(Options):
    formats = serializers.ListField(default=list)
    onlyMainContent = serializers.BooleanField(default=True)
    includeTags = _strings()
    excludeTags = _strings()
    headers = serializers.DictField(child=serializers.CharField(allow_blank=True), default=dict)
    maxAge = serializers.IntegerField(default=3_600_000, min_value=0)

    def validate_formats(self, formats: list[Any]) -> list[str]:
        names = [one.get("type") if isinstance(one, dict) else one for one in formats]
        if unknown := [name for name in names if name not in FORMATS]:
            raise ValidationError(f"{str(unknown[0])[:40]} is not supported. The formats are {', '.join(FORMATS)}.")
        return list(map(str, names))


class Webhook(Options):
    url = Url()
    headers = serializers.DictField(child=serializers.RegexField("^[ -~]*$"), default=dict)
    metadata = serializers.DictField(default=dict)
    events = serializers.ListField(child=serializers.ChoiceField(EVENTS), default=lambda: list(EVENTS))

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value({"url": data} if isinstance(data, str) else data)

    def validate_headers(self, headers: dict[str, str]) -> dict[str, str]:
        if not all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in headers):
            raise ValidationError("A header's name is not valid.")
        return headers


class Scrape(Scraping):
    url = Url()


class Batch(Scraping):
    urls = serializers.ListField(
        child=serializers.CharField(allow_blank=True), allow_empty=False, max_length=validators.MAX_LINES
    )
    ignoreInvalidURLs = serializers.BooleanField(default=True)
    delay = serializers.FloatField(default=1, min_value=0, max_value=3600)
    webhook = Webhook(required=False)


class Map(Options):
    url = Url()
    search = serializers.CharField(default="", allow_blank=True)
    sitemap = serializers.ChoiceField(["skip", "include", "only"], default="include")
    ignoreSitemap = serializers.BooleanField(default=False)  # as version 1 says it, and the next too
    sitemapOnly = serializers.BooleanField(default=False)
    includeSubdomains = serializers.BooleanField(default=True)
    ignoreQueryParameters = serializers.BooleanField(default=False)
    limit = serializers.IntegerField(default=5000, min_value=1, max_value=100_000)

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        return given | {
            "sitemap": "skip" if given["ignoreSitemap"] else "only" if given["sitemapOnly"] else given["sitemap"]
        }


class Crawl(Map):
    includePaths = _strings()
    excludePaths = _strings()
    regexOnFullURL = serializers.BooleanField(default=False)
    maxDiscoveryDepth = serializers.IntegerField(default=None, min_value=0, max_value=100_000)
    maxDepth = serializers.IntegerField(default=None, min_value=0, max_value=100_000)  # version 1
    limit = serializers.IntegerField(default=CRAWL_PAGES, min_value=1, max_value=10_000_000)
    crawlEntireDomain = serializers.BooleanField(default=False)
    allowBackwardLinks = serializers.BooleanField(default=False)  # version 1
    allowSubdomains = serializers.BooleanField(default=False)
    delay = serializers.FloatField(default=1, min_value=0, max_value=3600)
    webhook = Webhook(required=False)
    scrapeOptions = Scraping(required=False)


class Search(Options):
    query = serializers.CharField()
    limit = serializers.IntegerField(default=5, min_value=1, max_value=100)
    includeDomains = _strings()
    excludeDomains = _strings()
    scrapeOptions = Scraping(required=False)


def for_scraping(given: dict[str, Any]) -> dict[str, Any]:
    whole = "" if given.get("onlyMainContent", True) else "body"
    return {
        **dict.fromkeys(["keep_links", "keep_images"], True),
        "render": "auto",
        "content_selector": ", ".join(given.get("includeTags", ())) or whole,
        "remove_selectors": given.get("excludeTags", []),
        "headers": "\n".join(f"{name}: {value}" for name, value in given.get("headers", {}).items()),
    }


def for_batch(given: dict[str, Any]) -> dict[str, Any]:
    """Its pages are of any sites, so they have no template in common."""
    own = {"max_depth": 0, "read_sitemaps": False, "learn_template": False, "delay": given["delay"]}
    return for_scraping(given) | own


def for_crawl(given: dict[str, Any]) -> dict[str, Any]:
    def patterns(name: str) -> list[str]:
        """Ours are sought in the whole URL, and Firecrawl's in its path."""
        if given["regexOnFullURL"]:
            return list(given[name])
        return [
            f"^[a-z]+://[^/]+(?:{one[1:]})" if one[0] == "^" else f"^[a-z]+://[^/]+(?:/.*?)?(?:{one})"
            for one in given[name]
        ]

    depth = given["maxDepth"] if given["maxDiscoveryDepth"] is None else given["maxDiscoveryDepth"]
    return for_scraping(given.get("scrapeOptions", {})) | {
        "include": patterns("includePaths"),
        "exclude": patterns("excludePaths") + [r"\?"] * given["ignoreQueryParameters"],
        "max_depth": 1 if given["sitemap"] == "only" else depth,
        "max_pages": given["limit"],
        "read_sitemaps": given["sitemap"] != "skip",
        "scope": "host" if given["crawlEntireDomain"] or given["allowBackwardLinks"] else "auto",
        "further_hosts": [f"*.{urls.host(given['url']).removeprefix('www.')}"] * given["allowSubdomains"],
        "delay": given["delay"],
    }
