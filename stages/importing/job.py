"""The job that imports archives, and the operations that start it."""

import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Any

from django.db.models import Count, Max, Q, QuerySet

from crawlmgr.accounts import audit
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.errors import Refused
from crawlmgr.web.formatting import counted
from sites import operations as site_operations
from sites import validators
from sites.models import Reach, Site
from stages import files
from stages.execution import disposal, runs
from stages.execution import lifecycle as run_lifecycle
from stages.execution.jobs import contract, lifecycle
from stages.execution.jobs.contract import JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.execution.slices import Park
from stages.importing import reading, replaying
from stages.importing.reading import FOLDER
from stages.models import Capture, Job, Run

__all__ = ["FOLDER", "Choices", "ImportArchives", "start_from_paths", "start_from_uploads", "tidy"]

KEY = "archives"  # one import at a time, so that two cannot both make a site for one host
LOOK_AGAIN = timedelta(minutes=1)
UPLOAD_LIFE = timedelta(hours=6)  # of a file whose job has not begun yet
NAMED_SITES = 3

_READING, _STARTING = "Reading the archives", "Starting the runs"


@dataclass
class Choices:
    sites: list[str] = field(default_factory=list)  # existing ones that may be added to
    hosts: list[str] = field(default_factory=list)  # only these, with their subdomains
    min_pages: int = 1
    tags: list[str] = field(default_factory=list)  # for new sites, as is the next
    purpose: str = ""


class ImportArchives(RoutineKind):
    """The routine's own job, which has no key, deletes what the runs have taken over."""

    name = "imports"
    title = "Tidying imports"
    follows_commands = True

    def steps(self) -> Sequence[Step]:
        def archives(job: Job) -> list[str]:
            return [f"{at} {one['name']}"[:255] for at, one in enumerate(job.arguments.get("files", ()), 1)]

        return [
            Step("Tidying", tidy, lambda job: [] if job.key else ["all"], "file"),
            Step(_READING, reading.read, archives, "capture"),
            Step(_STARTING, _start_runs, lambda job: ["all"] if job.key else [], "host"),
        ]

    def wants_all_cores(self, job: Job) -> bool:
        return (
            len(job.arguments.get("files", ())) > 1 and sum(one["size"] for one in job.arguments["files"]) > 50_000_000
        )

    def finish(self, job: Job) -> str:
        if not job.key:
            return ""
        lifecycle.request(self.name)
        [cursor] = contract.cursors(job, _STARTING)
        damage = [one["damage"] for one in contract.cursors(job, _READING) if "damage" in one]
        job.arguments |= {"damaged": len(damage)}
        job.save(update_fields=["arguments"])
        return _summary(contract.items(job, _READING), cursor, damage)

    def abandon(self, job: Job) -> None:
        if job.key:
            lifecycle.request(self.name)

    def next_due(self, job: Job) -> datetime | None:
        return database.now() + LOOK_AGAIN if Capture.objects.exists() else None


def start_from_paths(paths: Iterable[Path], choices: Choices, by: str) -> Job:
    """An unfinished import of the same is given instead."""
    from crawlmgr.engine.library import web_archives

    arguments = _checked(choices)
    try:
        found = web_archives.files_in(paths)
    except ValueError as error:
        raise Refused(str(error)) from None
    arguments["files"] = [{"name": _shown(path.name), "path": str(path), "size": path.stat().st_size} for path in found]
    job = _unfinished().first()
    if job and all(job.arguments[name] == value for name, value in arguments.items()):
        return job
    return _start(uuid.uuid4().hex, arguments, by)


def start_from_uploads(uploads: Sequence[tuple[str, IO[bytes]]], choices: Choices, by: str) -> Job:
    from crawlmgr.engine.library import web_archives

    name, arguments = uuid.uuid4().hex, _checked(choices)
    arguments["files"] = []
    _refuse_second()
    for filename, file in uploads:
        try:
            web_archives.check(file)
        except web_archives.Damaged as error:
            raise Refused(f"cannot read {_shown(filename)}: {error}") from None
    for number, (filename, file) in enumerate(uploads):
        size, stored = file.seek(0, 2), f"{FOLDER}/{name}/upload-{number}"
        files.store().write(stored, file)
        arguments["files"].append({"name": _shown(filename), "stored": stored, "size": size})
    return _start(name, arguments, by)


def tidy(slice: JobSlice) -> None:
    """Of imports that have ended, and whose runs have all their pages."""
    stored = list(slice.checking(files.store().list(FOLDER)))
    names = {
        *(file.name.split("/")[1] for file in stored),
        *Capture.objects.values_list("source_import", flat=True).distinct(),
    }
    names -= {job.arguments["name"] for job in _unfinished()}
    waiting = Run.objects.filter(finished_at=None, stage__in=["discover", "fetch"]).exclude(source_import="")
    names -= set(waiting.values_list("source_import", flat=True).distinct())
    ended = {job.arguments.get("name") for job in Job.objects.filter(kind=ImportArchives.name, key=KEY)}
    names -= {file.name.split("/")[1] for file in stored if file.written_at > database.now() - UPLOAD_LIFE} - ended
    for name in names:
        database.delete_in_pieces(Capture.objects.filter(source_import=name), slice.check)
    disposal.delete_unnamed(file.name for file in slice.checking(stored) if file.name.split("/")[1] in names)


def _unfinished() -> QuerySet[Job]:
    return lifecycle.unfinished().filter(kind=ImportArchives.name, key=KEY)


def _refuse_second() -> None:
    if job := _unfinished().first():
        raise Refused(f"another import is under way as {job}; wait for it, or cancel it")


def _shown(filename: str) -> str:
    return "".join(filter(str.isprintable, filename))[-100:]


def _checked(choices: Choices) -> dict[str, Any]:
    try:
        hosts = [urls.host(f"https://{validators.typed_host(host)}/") for host in choices.hosts]
    except ValueError as error:
        raise Refused(str(error)) from None
    if choices.min_pages < 1:
        raise Refused("a host needs at least 1 page to become a site")
    Site(start_urls=["https://example.com/"], **_options(asdict(choices))).clean_fields(exclude=["name", "slug"])
    return asdict(choices) | {"hosts": hosts, "sites": [site_operations.get(name).pk for name in choices.sites]}


def _options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Of a new site."""
    purpose = {"purpose": arguments["purpose"]} if arguments["purpose"] else {}
    return {"scope": Reach.HOST, "tags": validators.tags(arguments["tags"]), **purpose}


def _start(name: str, arguments: dict[str, Any], by: str) -> Job:
    first, more = arguments["files"][0]["name"], len(arguments["files"]) - 1
    title = f"Import of {first}{f' and {more:,} more' if more else ''}"
    with database.writing():
        lifecycle.lock_routine(ImportArchives.name)
        _refuse_second()
        audit.log(by, "imported archives", title)
        fields = {"key": KEY, "title": title, "requested_by": by}
        return lifecycle.start(ImportArchives(), arguments=arguments | {"name": name}, **fields)


def _start_runs(slice: JobSlice) -> None:
    """A host after another, each in one transaction with its site and its run."""
    arguments, cursor = slice.job.arguments, slice.cursor
    captures = Capture.objects.filter(source_import=arguments["name"])
    last_known: Any = cursor.setdefault("last_site", Site.objects.aggregate(last=Max("id", default=0))["last"])
    owners, counts = _owners(last_known, arguments["sites"]), Counter[str](cursor.get("counts", {}))
    pages = Count("key", distinct=True, filter=Q(reason=""))
    hosts = captures.filter(authority__gt=cursor.get("host", "")).values_list("authority").annotate(pages=pages)
    for authority, count in slice.checking(list(hosts.order_by("authority"))):
        site_id, slug = owners.get(authority.removeprefix("www."), (0, ""))
        is_named = site_id in arguments["sites"]
        own = captures.filter(authority__in=[authority, urls.twin(authority)] if is_named else [authority], site_id=0)
        slice.items += 1
        if not count or (count < arguments["min_pages"] and not is_named):
            outcome = "few" if count else "pageless"
        elif site_id and not (is_named and replaying.has_news(site_id, own)):
            outcome = "same" if is_named else "existing"
        else:
            counts.update({"added" if is_named else "made": 1, "pages": count})
            with slice.saving(host=authority, counts=dict(counts)):
                _start_run(site_id, own, slice.job)
            continue
        counts[outcome] += 1
        named = [*cursor.get("existing", ()), *([slug] if outcome == "existing" else ())]
        slice.advance(host=authority, counts=dict(counts), existing=list(dict.fromkeys(named))[:NAMED_SITES])


def _owners(last_known: int, named: list[int]) -> dict[str, tuple[int, str]]:
    """The sites that were there before, by their hosts without `www.`. Of several on one host, a named one counts."""
    sites = Site.objects.filter(Q(expires_at=None) | Q(id__in=named), id__lte=last_known)
    rows = sorted(sites.values_list("id", "slug", "start_urls"), key=lambda row: row[0] in named)
    return {urls.split(url).authority.removeprefix("www."): (pk, slug) for pk, slug, starts in rows for url in starts}


def _start_run(site_id: int, own: QuerySet[Capture], job: Job) -> None:
    if site_id:
        runs.lock_sites([site_id])
        site = Site.objects.get(pk=site_id)
        if site.runs.filter(finished_at=None).exists():
            raise Park(5, f"{site.slug} has an unfinished run")
    else:
        origin = urls.origin(own.filter(reason="").earliest("id").url)
        site = Site.objects.create(start_urls=[f"{origin}/"], **_options(job.arguments))
        audit.log(job.requested_by, "added", job.title, [site.slug])
    own.update(site_id=site.pk)
    run_lifecycle.create(
        [Run(site=site, started_by=job.requested_by, source_import=job.arguments["name"])], database.now()
    )


def _summary(captures: int, cursor: dict[str, Any], damage: list[str]) -> str:
    counts = Counter[str](cursor.get("counts", {}))
    existing = ", ".join(cursor.get("existing", ()))
    told = [
        f"Read {counted(captures, 'capture')}",
        f"made {counted(counts['made'], 'site')}" + (f", and added to {counts['added']:,}" if counts["added"] else ""),
        counts["pages"] and f"their runs take {counted(counts['pages'], 'page')}",
        counts["same"] and f"found nothing new for {counted(counts['same'], 'named site')}",
        counts["existing"]
        and f"did not touch {counted(counts['existing'], 'existing site')} ({existing}), as none is named",
        counts["few"] and f"left out {counted(counts['few'], 'host')} with too few pages",
        counts["pageless"] and f"left out {counted(counts['pageless'], 'host')} with no page",
        damage and f"could read only a part of {counted(len(damage), 'file')} ({damage[0]})",
    ]
    return "; ".join(str(one) for one in told if one)
