"""A dataset's manifest. It says nothing of the build itself, so that the same snapshots give the same bytes."""

import math
from collections import Counter
from typing import Any

from django.conf import settings

from analytics.datasets import evaluation
from analytics.datasets.build import settling, writing
from analytics.datasets.build.pieces import Build
from analytics.datasets.counts import ranked
from analytics.datasets.recipe import TRAIN
from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.version import __version__
from sites import access
from stages.execution.jobs import contract
from stages.execution.jobs.contract import StartOver
from stages.models import Snapshot, Tally
from stages.reporting.site_status import current_attempts

FORMAT = 2  # since 1, which had no number: splits, `dropped/`, tokens and the collection
OPT_OUTS = (Reason.ROBOTS_FORBIDS, Reason.RESERVED, Reason.NOINDEX)

_RANKED = ("dropped", "marked", "dropped_chunks", "masked", "languages", "licenses", "content_types")
_ABOUT_FILES = ("rows", "bytes", "sha256")


def of(build: Build) -> dict[str, Any]:
    recipe, (_, counts), snapshots = build.recipe, settling.settled(build.job), _snapshots(build)
    written = contract.cursors(build.job, writing.WRITING)
    shards = [{name: one[name] for name in ("path", "split", *_ABOUT_FILES)} for one in written if one["split"]]
    splits = [name for name in (TRAIN, *dict(recipe.splits)) if counts.splits[name]]
    hosts = list(ranked(counts.hosts).items())
    return {
        "format": FORMAT,
        "generator": f"crawlmgr {__version__}",
        "created_at": max(one.created_at for one in snapshots).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "settings": recipe.settings() | {name: build.arguments["settings"][name] for name in ("format", "shard_bytes")},
        "evaluation_sets": [
            {"name": one.name, "texts": one.texts, "sha256": one.digest}
            for one in (evaluation.named(recipe.evaluation_sets) if recipe.evaluation_sets else ())
        ],
        "sites": [
            {
                "source": snapshot.site.slug,
                "start_urls": list(snapshot.site.start_urls),
                "run": snapshot.run_id,
                "snapshot": snapshot.pk,
                "kept": counts.sources[snapshot.site.slug],
            }
            for snapshot in snapshots
        ],
        **{name: getattr(counts, name) for name in ("read", "kept", "unjudged", "rows", "characters")},
        "tokens": counts.tokens if recipe.tokenizer else None,
        **{name: ranked(getattr(counts, name)) for name in _RANKED},
        "splits": {
            name: {"records": counts.splits[name], "rows": sum(one["rows"] for one in shards if one["split"] == name)}
            for name in splits
        },
        "collection": {
            "user_agent": settings.USER_AGENT,
            "purposes": sorted({one.site.purpose for one in snapshots}),
            "months": dict(sorted(counts.months.items())),
            "domains": len(hosts),
            "top_domains": dict(hosts[: math.ceil(len(hosts) / 10)]),
            "sites_with_logins": sum(any(getattr(one.site, name) for name in access.LOGIN) for one in snapshots),
            "sites_with_licences": sum(bool(one.site.publisher_licence) for one in snapshots),
            "sites_from_archives": sum(bool(one.run.source_import) for one in snapshots),
        },
        "opt_outs": {"when_crawled": _pages_left_out(snapshots), "when_built": ranked(counts.opt_outs)},
        "shards": shards,
        "dropped_files": [{name: one[name] for name in ("path", *_ABOUT_FILES)} for one in written if not one["split"]],
    }


def _snapshots(build: Build) -> list[Snapshot]:
    ids = [source.snapshot for source in build.sources.values()]
    found = Snapshot.objects.select_related("site", "run").defer("figures").in_bulk(ids)
    if len(found) < len(ids):  # retention has removed one
        raise StartOver
    return [found[pk] for pk in ids]


def _pages_left_out(snapshots: list[Snapshot]) -> dict[str, int]:
    """By the runs that made the snapshots."""
    counts = Counter[str]()
    for runs in database.chunks((snapshot.run_id for snapshot in snapshots), 100):
        for tally in Tally.objects.filter(stage_run__in=current_attempts().filter(run__in=runs), reason__in=OPT_OUTS):
            counts[tally.reason] += tally.count
    return {reason.value: counts[reason.value] for reason in OPT_OUTS}
