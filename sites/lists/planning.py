"""What importing a list would do. Nothing is written here."""

import copy
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError

from crawlmgr.engine import urls
from sites import rights
from sites.lists import cells, matching
from sites.lists.columns import COLUMNS
from sites.lists.rows import Row, SiteList, is_empty
from sites.models import Site
from sites.schedules import Frequency

KEPT_IF_EMPTY = ("start_urls", "name", "slug", "added_at")  # they have no fixed default to go back to
_OF_THE_URL = ("start_urls", "platform_extras", "linkedin_export")


@dataclass(frozen=True)
class Problem:
    row: int
    column: str  # as the file spells it; empty if the row as a whole is at fault
    message: str

    def __str__(self) -> str:
        return f"row {self.row}{f', {self.column}' if self.column else ''}: {self.message}"


@dataclass(frozen=True)
class Change:
    row: int
    site: Site  # as it will be
    before: Site | None = None

    @property
    def fields(self) -> list[str]:
        """The names of the values that differ, for a site that is there already."""
        return _differences(self.before, self.site) if self.before else []


@dataclass
class ImportPlan:
    added: list[Change] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    unchanged: list[Change] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    known_ids: frozenset[int] = frozenset()  # of the sites that there were

    @property
    def bad_rows(self) -> int:
        return len({problem.row for problem in self.problems})


def plan_import(site_list: SiteList, *, as_admin: bool) -> ImportPlan:
    planner = _Planner(site_list, as_admin)
    for row in site_list.rows:
        try:
            planner.take(row)
        except ValidationError as error:
            planner.plan.problems += [
                Problem(row.number, site_list.headings.get(name, name if name in COLUMNS else ""), message)
                for name, messages in error.update_error_dict({}).items()
                for message in ValidationError(messages).messages
            ]
    return planner.plan


class _Planner:
    def __init__(self, site_list: SiteList, as_admin: bool) -> None:
        sites = list(Site.objects.order_by("id"))
        named = {str(row.cells.get("slug") or "").strip(cells.INVISIBLE) for row in site_list.rows}
        self.as_admin = as_admin
        self.directory = matching.Directory(
            [site for site in sites if not site.expires_at or site.slug in named], named
        )
        self.taken = {site.slug for site in sites} | named
        self.earlier: dict[object, Change] = {}
        self.plan = ImportPlan(
            ignored_columns=list(site_list.ignored_columns),
            notes=list(site_list.notes),
            known_ids=frozenset(site.pk for site in sites),
        )

    def take(self, row: Row) -> None:
        if row.fault:
            raise ValidationError(row.fault)
        values, errors = _values(row)
        try:
            before = self._match(values)
        except ValidationError as error:
            raise ValidationError(error.update_error_dict({}) | _other_faults(values, row) | errors) from None
        try:
            site = _filled(before, values, row)
        except ValidationError as error:
            raise ValidationError(error.update_error_dict({}) | errors) from None
        if errors:
            raise ValidationError(errors)
        if not self.as_admin and (refused := rights.overstepped(before, site)):
            raise ValidationError(dict([next(iter(refused.items()))]))

        identity = site.slug or matching.keys_of(site.start_urls)
        if earlier := self.earlier.get(identity):
            self._repeat(row, earlier, site, values)
            return
        site.complete(self.taken)
        self.taken.add(site.slug)
        change = self.earlier[identity] = Change(row.number, site, before)
        (self.plan.added if not before else self.plan.changed if change.fields else self.plan.unchanged).append(change)

    def _match(self, values: dict[str, Any]) -> Site | None:
        slug = values.get("slug", "")
        try:
            start_urls = [urls.typed_url(text) for text in values.get("start_urls", ())]
        except ValueError as error:
            raise ValidationError({"start_urls": str(error)}) from None
        found = self.directory.candidates(slug, start_urls)
        if not found and not start_urls:
            raise ValidationError({"start_urls": "a new site needs a start URL"})
        if len(found) > 1 and values.keys() != {"start_urls"}:
            slugs = ", ".join(site.slug for site in found[:5])
            raise ValidationError({"start_urls": f"several sites start here ({slugs}); say which in a column slug"})
        if found and slug and slug != found[0].slug:
            raise ValidationError({"slug": f"the site with this start URL is {found[0].slug}; a slug cannot change"})
        return found[0] if found else None

    def _repeat(self, row: Row, earlier: Change, site: Site, values: dict[str, Any]) -> None:
        differing = [name for name in _differences(earlier.site, site) if name in values]
        if "start_urls" in differing and matching.keys_of(site.start_urls) == matching.keys_of(earlier.site.start_urls):
            differing.remove("start_urls")
        if differing:
            raise ValidationError({differing[0]: f"row {earlier.row} is the same site, with another value here"})
        self.plan.notes.append(f"row {row.number} repeats row {earlier.row}")


def _values(row: Row) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values of the cells that could be read, and errors for the others."""
    values, errors = {}, {}
    for name, cell in row.cells.items():
        if name not in KEPT_IF_EMPTY or not is_empty(cell):
            try:
                values[name] = cells.to_value(COLUMNS[name], cell)
            except ValueError as error:
                errors[name] = [ValidationError(str(error))]
    return values, errors


def _filled(before: Site | None, values: dict[str, Any], row: Row) -> Site:
    site = copy.copy(before) if before else Site()
    for name, value in values.items():
        setattr(site, name, value)
    if before and "start_urls" in values:
        site.start_urls = matching.merged_urls(before, values["start_urls"], by_slug="slug" in values)
    is_new = not before or "frequency" in values or values.get("cron") != before.cron
    if values.get("cron") and is_empty(row.cells.get("frequency")) and is_new:
        site.frequency = Frequency.CRON
    # Uniqueness is settled by matching, which spares a query for each row.
    site.full_clean(exclude=COLUMNS.keys() - values.keys(), validate_unique=False, validate_constraints=False)
    return site


def _other_faults(values: dict[str, Any], row: Row) -> dict[str, Any]:
    """Of a row that names no site, those that do not depend on which site it is."""
    try:
        _filled(None, {name: value for name, value in values.items() if name not in _OF_THE_URL}, row)
    except ValidationError as error:
        return error.update_error_dict({})
    return {}


def _differences(one: Site, other: Site) -> list[str]:
    return [name for name in COLUMNS if getattr(one, name) != getattr(other, name)]
