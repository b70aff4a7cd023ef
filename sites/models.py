"""The site: one crawler definition."""

import re
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from django.utils.text import slugify

from crawlmgr.config import environment
from crawlmgr.engine import platforms, urls
from crawlmgr.engine.documents import ExtractionSettings, HeldLicence, RuleTexts
from crawlmgr.engine.extractors import DEFAULT_EXTRACTOR
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.policy.patterns import Patterns
from crawlmgr.engine.policy.scope import Scope, root_of
from crawlmgr.engine.policy.wanted import Wanted
from sites import access, validators
from sites.fields import to_lines
from sites.options.declared import SLUG_LENGTH, Reach, Rendering, SiteOptions, engine_choices
from sites.rules import UrlRule, UrlRules
from sites.schedules import Frequency, Schedule, next_match

__all__ = ["SLUG_LENGTH", "Reach", "Rendering", "Site", "engine_choices"]

SCHEDULE_FIELDS = ("frequency", "cron", "time_zone", "url_rules")


class Site(SiteOptions):
    added_at = models.DateTimeField("date added", default=timezone.now, editable=False)
    next_run_at = models.DateTimeField("next run", null=True, editable=False, db_index=True)
    expires_at = models.DateTimeField(
        null=True, editable=False, help_text="When a temporary site, which is no part of the corpus, is deleted."
    )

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

    @classmethod
    def lasting(cls) -> "models.QuerySet[Site]":
        """All but the temporary ones, which count only where they are named."""
        return cls.objects.filter(expires_at=None)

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
        faults: dict[str, Any] = {}

        @contextmanager
        def noting(name: str | None = None) -> Iterator[None]:
            try:
                with validators.as_validation_error(name):
                    yield
            except ValidationError as error:
                error.update_error_dict(faults)

        with noting("start_urls"):
            self.start_urls = to_lines(map(urls.typed_url, to_lines(self.start_urls)))
        with noting("further_hosts"):
            self.further_hosts = to_lines(map(validators.typed_host, to_lines(self.further_hosts)))
        with noting("further_folders"):
            self.further_folders = to_lines(map(validators.typed_folder, to_lines(self.further_folders)))
        self.tags = validators.tags(self.tags)
        self.analytics_fields = validators.names(to_lines(self.analytics_fields))
        for name in ("content_types", "store_media", "platform_extras"):
            setattr(self, name, validators.words(to_lines(getattr(self, name))))
        if "start_urls" not in faults:
            with noting("platform_extras"):
                platforms.check_extras(self.platform_extras, self.start_urls)
            with noting():
                access.check(self)
        if self.cron or self.frequency == Frequency.CRON:
            with noting("cron"):
                next_match(self.cron, timezone.now())
        if faults:
            raise ValidationError(faults)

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
            detect_false_pages=self.detect_false_pages,
            licence=self.licence,
            ocr=environment.ocr(self.ocr_languages) if self.ocr else None,
        )

    @property
    def licence(self) -> HeldLicence:
        if not self.publisher_licence:
            return HeldLicence()
        own = [urls.split(url).authority for url in self.start_urls]
        return HeldLicence(self.publisher_licence, (*own, *map(urls.twin, own), *self.further_hosts))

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
        limits = include, exclude, follow_only, self.wanted, self.platform_extras
        return Scope(list(roots), self.further_hosts, *limits, renders=self.render != Rendering.OFF)

    def _schedule_values(self) -> list[Any]:
        return [str(vars(self).get(name)) for name in SCHEDULE_FIELDS]
