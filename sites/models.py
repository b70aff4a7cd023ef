"""The site: one crawler definition."""

import re
from collections.abc import Container, Iterable
from itertools import count
from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.text import slugify

from crawlmgr.engine import platforms, urls
from crawlmgr.engine.documents import ExtractionSettings, RuleTexts
from crawlmgr.engine.extractors import DEFAULT_EXTRACTOR, EXTRACTORS
from crawlmgr.engine.net import logins
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.proxies import parse_proxy
from crawlmgr.engine.policy.opt_outs import Purpose
from crawlmgr.engine.policy.patterns import Patterns
from crawlmgr.engine.policy.scope import Scope, root_of
from crawlmgr.engine.policy.wanted import Wanted
from sites import access, validators
from sites.fields import LinesField, to_lines
from sites.options import Group, option
from sites.rules import UrlRule, UrlRules
from sites.schedules import Frequency, Schedule, next_match
from sites.secrets import SecretField

SLUG_LENGTH = 80
SCHEDULE_FIELDS = ("frequency", "cron", "time_zone", "url_rules")


class Reach(models.TextChoices):
    FOLDER = "folder", "The start URL's folder and below"
    HOST = "host", "The whole host"


class Rendering(models.TextChoices):
    OFF = "off", "Never"
    AUTO = "auto", "Only pages that arrive as empty shells"
    ALWAYS = "always", "Every page"


def engine_choices() -> list[tuple[str, str]]:
    return [(name, name) for name in EXTRACTORS]


def _between(low: float, high: float) -> list[Any]:
    return [validators.finite, MinValueValidator(low), MaxValueValidator(high)]


def _patterns(help_text: str) -> LinesField:
    return LinesField(blank=True, validators=[validators.lines, validators.patterns], help_text=help_text)


def _selector(help_text: str) -> "models.CharField[str, str]":
    return models.CharField(max_length=2000, blank=True, validators=[validators.selector], help_text=help_text)


class Site(models.Model):
    start_urls = option(
        Group.GENERAL,
        LinesField("start URLs", validators=[validators.lines], help_text="Pages, sitemaps or feeds, one a line."),
        aliases=("start url", "url", "urls", "website", "website url", "site url", "link", "domain", "address", "seed"),
    )
    name = option(
        Group.GENERAL,
        models.CharField(
            max_length=200,
            blank=True,
            validators=[validators.storable],
            help_text="By default, the start URL's host and folder.",
        ),
        flag="--name NAME",
        aliases=("website name", "site name", "site", "title"),
    )
    slug = option(
        Group.GENERAL,
        models.SlugField(
            max_length=SLUG_LENGTH,
            unique=True,
            blank=True,
            help_text="Names the site in commands and records. Record ids derive from it, so it cannot change.",
        ),
    )
    tags = option(
        Group.GENERAL,
        LinesField(blank=True, validators=[validators.lines], help_text="Separated by commas."),
        flag="--tag TAG",
        aliases=("tag", "labels", "category", "categories"),
    )
    analytics = option(
        Group.GENERAL,
        models.BooleanField(default=False, help_text="Run the analytics stage after each crawl."),
        flag="--analytics",
        aliases=("analytics needed", "analytics required", "needs analytics"),
    )
    analytics_fields = option(
        Group.GENERAL,
        LinesField(
            blank=True,
            validators=[validators.lines, validators.record_parts],
            help_text="The parts of a record that go to analytics, such as title or fields.price. By default, all.",
        ),
        flag="--analytics-field NAME",
    )

    frequency = option(
        Group.SCHEDULE,
        models.CharField(
            max_length=10,
            choices=Frequency,
            default=Frequency.MANUAL,
            db_index=True,
            help_text="How often the site is crawled. Start times are spread over the period.",
        ),
        flag="--frequency FREQUENCY",
        aliases=("frequency to crawl", "crawl frequency", "schedule"),
    )
    cron = option(
        Group.SCHEDULE,
        models.CharField("cron expression", max_length=100, blank=True, help_text="Five fields, such as 30 2 * * 1-5."),
        flag="--cron EXPRESSION",
    )
    time_zone = option(
        Group.SCHEDULE,
        models.CharField(
            max_length=64, default="UTC", validators=[validators.time_zone], help_text="Of the cron expression."
        ),
        flag="--time-zone ZONE",
    )
    priority = option(
        Group.SCHEDULE,
        models.IntegerField(
            default=0, validators=_between(-999, 999), help_text="Of the sites that are due, the higher start first."
        ),
        flag="--priority N",
    )
    paused = option(Group.SCHEDULE, models.BooleanField(default=False, help_text="No run starts by the schedule."))
    revisit_days = option(
        Group.SCHEDULE,
        models.PositiveIntegerField(
            default=0,
            validators=_between(0, 3650),
            help_text="Do not revisit a page within this many days, unless a URL rule or its sitemap says so.",
        ),
        flag="--revisit-days N",
    )
    url_rules = option(
        Group.SCHEDULE,
        LinesField(
            "URL rules",
            blank=True,
            validators=[validators.lines, validators.url_rules],
            help_text="A pattern with a priority, a recrawl interval or both, such as: /news/ priority=10 every=6h",
        ),
        flag="--url-rule RULE",
    )

    scope = option(
        Group.SCOPE,
        models.CharField(
            max_length=10,
            choices=Reach,
            default=Reach.FOLDER,
            help_text="How much of the host on which the start URL lands is crawled.",
        ),
        flag="--scope SCOPE",
    )
    further_hosts = option(
        Group.SCOPE,
        LinesField(
            blank=True,
            validators=[validators.lines],
            help_text="Other hosts to crawl in whole; *.example.com covers a domain.",
        ),
        flag="--further-host HOST",
    )
    include = option(
        Group.SCOPE, _patterns("Follow only URLs in which one of these RE2 patterns is found."), flag="--include REGEX"
    )
    exclude = option(
        Group.SCOPE, _patterns("Follow no URL in which one of these patterns is found."), flag="--exclude REGEX"
    )
    follow_only = option(
        Group.SCOPE, _patterns("Pages whose links are followed, but which yield no record."), flag="--follow-only REGEX"
    )
    content_types = option(
        Group.SCOPE,
        LinesField(
            blank=True,
            validators=[validators.lines, validators.content_types],
            help_text="Those that yield records, of html, pdf, docx, text, json and xml. By default, all.",
        ),
        flag="--content-type TYPE",
    )
    store_media = option(
        Group.SCOPE,
        LinesField(
            blank=True,
            validators=[validators.lines, validators.media],
            help_text="Download images, videos or both, and keep them as files.",
        ),
        flag="--store-media KIND",
    )
    platform_extras = option(
        Group.SCOPE,
        LinesField(
            blank=True,
            validators=[validators.lines],
            help_text="What a platform gives only on request. GitHub has source and issues.",
        ),
        flag="--platform-extra NAME",
    )
    max_pages = option(
        Group.SCOPE,
        models.PositiveIntegerField(
            "page limit",
            default=100_000,
            validators=_between(1, 10_000_000),
            help_text="A run ends, with success, after this many pages.",
        ),
        flag="--max-pages N",
    )
    max_depth = option(
        Group.SCOPE,
        models.PositiveIntegerField(
            "depth limit",
            null=True,
            blank=True,
            validators=_between(0, 100_000),
            help_text="Links away from a start URL; sitemap entries count as 1. By default there is no limit.",
        ),
        flag="--max-depth N",
    )

    delay = option(
        Group.POLITENESS,
        models.FloatField(
            default=1.0,
            validators=_between(0, 3600),
            help_text="Seconds from the end of a reply to the next request. A longer Crawl-delay or Retry-After wins.",
        ),
        flag="--delay SECONDS",
    )
    connections = option(
        Group.POLITENESS,
        models.PositiveIntegerField(
            "connections per host",
            default=1,
            validators=_between(1, 16),
            help_text="Each keeps the delay. A host with a Crawl-delay gets only one.",
        ),
        flag="--connections N",
    )

    purpose = option(
        Group.EXTRACTION,
        models.CharField(
            max_length=10,
            choices=[(purpose.value, purpose.title()) for purpose in Purpose],
            default=Purpose.TRAINING.value,
            help_text="What the records are for. Pages that their publisher reserves against it yield none.",
        ),
        flag="--purpose PURPOSE",
    )
    engine = option(
        Group.EXTRACTION,
        models.CharField(
            max_length=40,
            choices=engine_choices,
            blank=True,
            help_text="The main-content extractor, if not the default one.",
        ),
        flag="--engine NAME",
    )
    keep_links = option(
        Group.EXTRACTION,
        models.BooleanField(default=False, help_text="Keep link targets in the text."),
        flag="--keep-links",
    )
    keep_images = option(
        Group.EXTRACTION, models.BooleanField(default=False, help_text="Keep images in the text."), flag="--keep-images"
    )
    render = option(
        Group.EXTRACTION,
        models.CharField(
            "render JavaScript",
            max_length=10,
            choices=Rendering,
            default=Rendering.OFF,
            help_text="Run pages in Chromium, and store what it shows.",
        ),
        flag="--render WHEN",
    )
    field_rules = option(
        Group.EXTRACTION,
        LinesField(
            blank=True,
            validators=[validators.lines, validators.field_rules],
            help_text="A name, a type, flags and a CSS, XPath or JSON-LD selector: price number required = .price",
        ),
        flag="--field RULE",
    )
    item_selector = option(
        Group.EXTRACTION,
        _selector("Each match gives a record of its own, and field rules look inside it."),
        flag="--item-selector SELECTOR",
    )
    content_selector = option(
        Group.EXTRACTION,
        _selector("The text is that of these elements, instead of the extractor's choice."),
        flag="--content-selector SELECTOR",
    )
    remove_selectors = option(
        Group.EXTRACTION,
        LinesField(
            blank=True,
            validators=[validators.lines, validators.removals],
            help_text="These elements are taken out before anything is read.",
        ),
        flag="--remove-selector SELECTOR",
    )
    similarity = option(
        Group.EXTRACTION,
        models.FloatField(
            default=0.8,
            validators=_between(0.5, 1),
            help_text="Records at least this alike are duplicates. At 1, only exact copies are.",
        ),
        flag="--similarity FRACTION",
    )

    allow_private = option(
        Group.ACCESS,
        models.BooleanField(
            "allow private addresses",
            default=False,
            help_text="Let this site's crawls reach private, loopback and link-local addresses.",
        ),
        flag="--allow-private",
        admin_only=True,
    )
    ca_certificate = option(
        Group.ACCESS,
        models.TextField(
            "CA certificate",
            blank=True,
            validators=[validators.certificate],
            help_text="A private certificate authority to trust, in PEM form.",
        ),
        flag="--ca-certificate FILE",
    )
    headers = option(
        Group.ACCESS,
        SecretField(parse=logins.parse_headers, many=True, help_text="For the site's own hosts, as Name: value."),
        flag="--header HEADER",
    )
    cookies = option(
        Group.ACCESS,
        SecretField(parse=logins.parse_cookies, many=True, help_text="For the site's own hosts, as name=value."),
        flag="--cookie COOKIE",
    )
    basic_auth = option(
        Group.ACCESS,
        SecretField("user and password", parse=logins.parse_basic_auth, help_text="As user:password, for HTTP or FTP."),
        flag="--basic-auth USER:PASSWORD",
    )
    bearer_token = option(
        Group.ACCESS,
        SecretField(parse=logins.parse_token, help_text="Sent in the Authorization header."),
        flag="--bearer-token TOKEN",
    )
    platform_token = option(
        Group.ACCESS,
        SecretField(parse=logins.parse_token, help_text="Sent only to the API of a platform such as GitHub."),
        flag="--platform-token TOKEN",
    )
    proxy = option(
        Group.ACCESS,
        SecretField(parse=parse_proxy, help_text="An HTTP proxy, as http://user:password@host:port."),
        flag="--proxy URL",
        admin_only=True,
    )
    linkedin_export = option(
        Group.ACCESS,
        access.ExportField(
            "LinkedIn export",
            help_text="A member's own ZIP, read in place of the start URL. Only the profile and posts are kept.",
        ),
        flag="--linkedin-export ZIP",
    )

    added_at = models.DateTimeField("date added", default=timezone.now, editable=False)
    next_run_at = models.DateTimeField("next run", null=True, editable=False, db_index=True)

    _stored_schedule: list[Any] | None = None

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.name or self.slug

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.complete()
        super().save(*args, **kwargs)

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Self:
        site = super().from_db(*args, **kwargs)
        site._stored_schedule = site._schedule_values()
        return site

    def complete(self, taken: Container[str] | None = None) -> None:
        """Fill in the name, slug and due time. A bulk insert calls this itself, with the slugs that are in use."""
        self.name = self.name or root_of(self.start_urls[0]).rstrip("/")[:200]
        if not self.slug:
            stem = slugify(re.sub(r"[./:]", " ", self.name.removeprefix("www.")))[: SLUG_LENGTH - 8].strip("-_")
            stem = stem or slugify(urls.host(self.start_urls[0]).replace(".", " "))[: SLUG_LENGTH - 8] or "site"
            if taken is None:
                taken = set(Site.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
            self.slug = next(slug for n in count(1) if (slug := stem if n == 1 else f"{stem}-{n}") not in taken)
        if self._schedule_values() != self._stored_schedule:
            due = self.schedule.first if self.next_run_at is None else self.schedule.after
            self.next_run_at = due(timezone.now())
            self._stored_schedule = self._schedule_values()

    def clean(self) -> None:
        """Brings what people type into the form in which it is stored."""
        with validators.as_validation_error("start_urls"):
            self.start_urls = to_lines(map(urls.typed_url, to_lines(self.start_urls)))
        with validators.as_validation_error("further_hosts"):
            self.further_hosts = to_lines(map(validators.typed_host, to_lines(self.further_hosts)))
        self.tags = validators.tags(self.tags)
        self.analytics_fields = validators.names(to_lines(self.analytics_fields))
        for name in ("content_types", "store_media", "platform_extras"):
            setattr(self, name, validators.words(to_lines(getattr(self, name))))
        with validators.as_validation_error("platform_extras"):
            platforms.check_extras(self.platform_extras, self.start_urls)
        access.check(self)
        if self.cron or self.frequency == Frequency.CRON:
            with validators.as_validation_error("cron"):
                next_match(self.cron, timezone.now())

    @property
    def rules(self) -> UrlRules:
        return UrlRules([UrlRule.parse(line) for line in self.url_rules])

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.slug, self.frequency, self.cron, self.time_zone, self.rules.shortest_interval)

    @property
    def extraction(self) -> ExtractionSettings:
        return ExtractionSettings(
            self.engine or DEFAULT_EXTRACTOR,
            self.keep_links,
            self.keep_images,
            purpose=self.purpose,
            rules=RuleTexts(
                tuple(self.field_rules), self.item_selector, self.content_selector, tuple(self.remove_selectors)
            ),
            content_types=self.wanted.documents,
            media=self.wanted.media,
        )

    @property
    def wanted(self) -> Wanted:
        return Wanted(tuple(self.content_types), tuple(self.store_media))

    def access(self, user_agent: str) -> Access:
        """Raises `PageError` if a secret cannot be decrypted."""
        return access.of(self, user_agent)

    def root(self, start_url: str) -> str:
        return root_of(start_url, whole_host=self.scope == Reach.HOST)

    def scope_under(self, roots: Iterable[str]) -> Scope:
        include, exclude, follow_only = map(Patterns, (self.include, self.exclude, self.follow_only))
        return Scope(list(roots), self.further_hosts, include, exclude, follow_only, self.wanted, self.platform_extras)

    def _schedule_values(self) -> list[Any]:
        return [str(vars(self).get(name)) for name in SCHEDULE_FIELDS]
