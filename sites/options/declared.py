"""Every option of a site, in the order in which forms and lists show them."""

from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from crawlmgr.engine.extractors import EXTRACTORS
from crawlmgr.engine.net import logins
from crawlmgr.engine.net.proxies import parse_proxy
from crawlmgr.engine.policy.opt_outs import Purpose
from sites import access, validators
from sites.fields import LinesField
from sites.options import Group, option
from sites.schedules import Frequency
from sites.secrets import SecretField

SLUG_LENGTH = 80


class Reach(models.TextChoices):
    AUTO = "auto", "The folder that the start URL stands for"
    FOLDER = "folder", "The start URL's folder as written, and below"
    HOST = "host", "The whole host"


class Rendering(models.TextChoices):
    OFF = "off", "Never"
    AUTO = "auto", "Only pages that need it"
    ALWAYS = "always", "Every page"


def engine_choices() -> list[tuple[str, str]]:
    return [(name, name) for name in EXTRACTORS]


def _between(low: float, high: float) -> list[Any]:
    return [validators.finite, MinValueValidator(low), MaxValueValidator(high)]


def _patterns(help_text: str) -> LinesField:
    return LinesField(blank=True, validators=[validators.lines, validators.patterns], help_text=help_text)


def _selector(help_text: str) -> "models.CharField[str, str]":
    return models.CharField(max_length=2000, blank=True, validators=[validators.selector], help_text=help_text)


class SiteOptions(models.Model):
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
            default=Reach.AUTO,
            help_text="How much of the host on which the start URL lands is crawled.",
        ),
        flag="--scope SCOPE",
    )
    further_folders = option(
        Group.SCOPE,
        LinesField(
            blank=True,
            validators=[validators.lines],
            help_text="Other folders to crawl on the start URL's host, such as /docs/.",
        ),
        flag="--further-folder PATH",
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
            help_text="Those that yield records, of html, pdf, docx and the other formats. By default, all.",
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
    read_sitemaps = option(
        Group.SCOPE,
        models.BooleanField(default=True, help_text="Look for sitemaps and feeds, besides following links."),
        flag="--read-sitemaps",
    )
    detect_traps = option(
        Group.SCOPE,
        models.BooleanField(default=True, help_text="Stop following links that keep leading to no new content."),
        flag="--detect-traps",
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
    publisher_licence = option(
        Group.EXTRACTION,
        models.CharField(
            "publisher's licence",
            max_length=300,
            blank=True,
            validators=[validators.storable],
            help_text="If the publisher has licensed this site to you for its purpose, a note that says how. "
            "Its reservations then do not apply, and the note goes into the audit log and the records.",
        ),
        flag="--publisher-licence NOTE",
        aliases=("publisher license", "publisher's license"),
        admin_only=True,
    )
    detect_false_pages = option(
        Group.EXTRACTION,
        models.BooleanField(default=True, help_text="Drop error pages and login or consent walls sent as a success."),
        flag="--detect-false-pages",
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
    learn_template = option(
        Group.EXTRACTION,
        models.BooleanField(default=True, help_text="Leave out what the site's pages repeat round their content."),
        flag="--learn-template",
    )
    keep_links = option(
        Group.EXTRACTION,
        models.BooleanField(default=False, help_text="Keep link targets in the text."),
        flag="--keep-links",
    )
    keep_images = option(
        Group.EXTRACTION, models.BooleanField(default=False, help_text="Keep images in the text."), flag="--keep-images"
    )
    ocr = option(
        Group.EXTRACTION,
        models.BooleanField("OCR", default=False, help_text="Read scanned pages of PDF files. It needs Tesseract."),
        flag="--ocr",
    )
    ocr_languages = option(
        Group.EXTRACTION,
        LinesField(
            "OCR languages",
            blank=True,
            validators=[validators.lines, validators.ocr_languages],
            help_text="Codes such as de or chi_tra. By default, the language of the site's pages, or else English.",
        ),
        flag="--ocr-language CODE",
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
    prefer = option(
        Group.EXTRACTION,
        _patterns(
            "Of duplicates, keep one whose URL matches, the first pattern first. By default, the newest version."
        ),
        flag="--prefer REGEX",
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

    class Meta:
        abstract = True
