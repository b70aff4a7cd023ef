"""Keeps the import paths of earlier releases working. An old path gives the very module that the new one gives."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any


def _into(new: str, old: str, names: str) -> dict[str, str]:
    """Modules that went from one package to another. `a>b` also took a new name."""
    pairs = (name.partition(">") for name in names.split())
    return {f"{old}.{was}": f"{new}.{now or was.rpartition('.')[2]}" for was, _, now in pairs}


_E = "crawlmgr.engine"
_HAS_APPS = Path(__file__).with_name("settings").is_dir()  # which the light install lacks

# From old names to new. A package takes its modules along, unless they have a line of their own.
MODULES = {
    **_into("crawlmgr.config", "crawlmgr", "environment logs"),
    **_into("crawlmgr.console", "crawlmgr", "commands terminal web.processes"),
    **_into("crawlmgr.db", "crawlmgr", "database inserting migrating"),
    **_into("crawlmgr.servers", "crawlmgr", "file_cache system.broker system.deadlines system.passwords"),
    **_into("crawlmgr.storage", "crawlmgr", "s3 system.backups.places"),
    **_into("crawlmgr.system.backups", "crawlmgr.system", "takedown.in_backups>takedowns backups.chore>job"),
    **_into("crawlmgr.web", "crawlmgr", "accounts.admin accounts.admin.pages>admin.accounts accounts.api>api.accounts"),
    **_into("crawlmgr.web", "crawlmgr.web", "pages>views"),
    **_into(_E, _E, "content.extractors protocols.codings reading>library"),
    **_into(f"{_E}.content.office", f"{_E}.content", "docx"),
    **_into(f"{_E}.discovery", _E, "content.links sitemaps xml_entries"),
    **_into(f"{_E}.dom", f"{_E}.content", "charsets>encoding encoding false_pages licences markup notices"),
    **_into(f"{_E}.dom", f"{_E}.content", "extractors.jsonld glance>visible"),
    **_into(f"{_E}.extractors", f"{_E}.content", "nested_lists extractors.native.reading>native.outlining"),
    **_into(f"{_E}.extractors.by_rules", f"{_E}.fields", "in_html items"),
    **_into(f"{_E}.fetching", _E, "client reading.cache reading.fetcher rendering scanning site_rules"),
    **_into(f"{_E}.library", _E, "fields.trials local_files"),
    **_into(f"{_E}.net", _E, "access guard logins masking>redaction politeness protocols proxies"),
    **_into(f"{_E}.platforms.github", f"{_E}.platforms.github", "reading>documents"),
    **_into(f"{_E}.policy", _E, "content.wanted opt_outs patterns robots scope traps"),
    **_into(f"{_E}.runtime", _E, "cores once sandbox tuning"),
    **_into("stages", "sites", "admin.lists>admin.list_files api.lists>api.list_files signals>operations"),
    **_into("stages.management.commands", "sites.management.commands", "import_sites"),
    **_into("stages.admin", "stages.admin", "site_pages>site_detail"),
    **_into("stages.corpus", "stages", "browsing candidates changes deduplication export_jobs exports"),
    **_into("stages.corpus", "stages", "publishing snapshots tombstones"),
    **_into("stages.corpus", "analytics", "health"),
    **_into("stages.corpus.graph", "analytics.graph", "building network nodes"),
    **_into("stages.crawling", "stages.crawling", "harvest>batches ledger>commits outcomes>conclusions"),
    **_into("stages.crawling", "stages.crawling", "site_files>sessions"),
    **_into("stages.execution", "stages", "chores contract fates leases loop runner runs slices tasks tick workers"),
    **_into("stages.files", "stages", "bodies tables"),
    **_into("stages.on_demand", "stages", "errands>requester previews reads rule_previews"),
    **_into("stages.reporting", "stages", "advice explain failures filters overview progress url_lists"),
    **_into("stages.reporting", "stages", "standing>site_status"),
    **_into("stages.upkeep", "stages", "deletion retention"),
    **_into("stages.upkeep", "crawlmgr.system.backups", "lease>backup_lease"),
    **_into("analytics", "analytics", "admin.site_pages>admin.reports catching_up>mongo_sync"),
    **_into("analytics.queries", "analytics.queries", "engine>running"),
    **_into("analytics.queries.backends", "analytics.queries", "confined on_duckdb on_mongodb to_pipeline to_sql"),
}

# By today's module: the names that it had, and where each is now, as `name`, `module:` or `module:name`.
NAMES: dict[str, dict[str, str]] = {
    "analytics.admin.reports": {"dataset_list": "analytics.admin.datasets:"},
    "analytics.api.sites": dict.fromkeys(["DatasetSerializer", "Datasets"], "analytics.api.datasets:"),
    "analytics.datasets.selection": {
        "ChunkRecord": f"{_E}.training.chunk_records:",
        "LONG_TEXT": "analytics.datasets.build.parts:",
    },
    "analytics.mongo_sync": {"CatchUp": "Sync"},
    "crawlmgr.celery": {"QUEUES": "crawlmgr.servers.celery_app:"},
    "crawlmgr.config.environment": {"storage": "crawlmgr.storage.places:backend"},
    "crawlmgr.db.database": {"pages_of": "in_pieces"},
    f"{_E}.content.media": {
        "of_page": f"{_E}.dom.media:",
        "within": f"{_E}.dom.media:",
        "is_player": f"{_E}.dom.media:",
        "ICON_PIXELS": f"{_E}.dom.media:",
    },
    f"{_E}.dom.visible": {"Glance": "Visible", "glance": "visible_in"},
    f"{_E}.extractors": {"ENGINES": "EXTRACTORS", "DEFAULT_ENGINE": "DEFAULT_EXTRACTOR", "Engine": "Extractor"},
    f"{_E}.fetching.rendering.messages": {"Job": "ToRender"},
    f"{_E}.library.readings": {"Job": "UrlReader"},
    f"{_E}.formats": {"replacing": "crawlmgr.storage.atomic:"},
    f"{_E}.net.access": {"__version__": f"{_E}.version:"},
    f"{_E}.net.protocols": {"PROTOCOLS": f"{_E}.schemes:"},
    f"{_E}.net.redaction": {"Mask": "Redactor"},
    f"{_E}.plugins": {"check": "crawlmgr.cli:check_plugins"},
    f"{_E}.policy.robots": {"directives": f"{_E}.dom.directives:of", "Directives": f"{_E}.dom.directives:"},
    f"{_E}.policy.traps": {"telling": "distinctive"},
    "crawlmgr.storage.places": {"S3": "crawlmgr.storage.s3:", "PARTIAL": "crawlmgr.storage.atomic:"},
    "crawlmgr.system.backups": {"in_progress": "stages.upkeep.backup_lease:"},
    "crawlmgr.web.views": {"page": "admin_view", "AdminPage": "AdminView", "PAGES": "VIEWS"},
    "sites.editing": {"import_list": "stages.actions:"},
    "sites.lists": {"apply_import": "stages.operations:"},
    "sites.lists.saving": {"apply_import": "stages.operations:"},
    "stages.corpus.publishing": {"Concern": "stages.corpus.health:Symptom"},
    "stages.crawling.batches": {"Harvest": "PendingBatch"},
    "stages.crawling.sources": {"MAX_FEEDS": "stages.crawling.frontier:"},
    "stages.crawling.revisits": {"manner": "fetch_options"},
    "stages.execution.chores": {"catch_up": "do_due"},
    "stages.execution.runner": {"MAX_BACKOFF_SECONDS": "stages.execution.slices:"},
    "stages.models": {"ChoreState": "Routine"},
    "stages.models.leases": {"ChoreState": "stages.models.jobs:Routine"},
    "stages.models.pages": {"Tombstone": "stages.models.takedowns:"},
    "stages.models.requests": {"DeletedSite": "stages.models.takedowns:"},
    "stages.execution.fates": {"Verdict": "NewFate"},
    "stages.execution.loop": {"FEW_JOBS": "FEW_WORKERS"},
    "stages.execution.runs": {
        "create": "stages.execution.lifecycle:",
        "new_attempt": "stages.execution.lifecycle:",
        "end": "stages.execution.lifecycle:",
    },
    "stages.files": {"Store": "crawlmgr.storage:Place"},
    "stages.files.tables": {"from_pages": "from_rows"},
    "stages.on_demand.previews": {"RobotsVerdict": "RobotsCheck"},
    "stages.on_demand.requester": {"Errand": "Requester"},
    "stages.upkeep.backup_lease": {"held": "taken"},
    "stages.upkeep.retention": {"expired_pages": "stages.operations:"},
}
_AT_ONCE = {f"{_E}.content.media"}  # only loaded on demand, so the further import slows no start


def new_name(module: str) -> str:
    old = module
    while old and old not in MODULES:
        old = old.rpartition(".")[0]
    return MODULES[old] + module.removeprefix(old) if old else module


class Finder:
    """Goes first in `sys.meta_path`, or a moved package's modules would be loaded a second time."""

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not (_HAS_APPS or name.startswith("crawlmgr.")):  # `analytics` may then be the user's own package
            return None
        if (new := new_name(name)) != name:
            return ModuleSpec(name, _Alias(name, new)) if find_spec(new) else None
        spec = PathFinder.find_spec(name, path) if name in NAMES else None
        if spec and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin)
        return spec


class _Alias(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        new = sys.modules[self.name] = import_module(self.path)
        for name in NAMES.get(self.path, ()):
            getattr(new, name)


class _WithOldNames(SourceFileLoader):
    """An old name is looked up on first use where that needs another import, which could be slow or circular."""

    def exec_module(self, module: ModuleType) -> None:
        homes = {old: home.rpartition(":")[::2] for old, home in NAMES[self.name].items()}

        def names() -> list[str]:
            return sorted({*vars(module), *homes})

        def find(name: str) -> Any:
            if name == "__all__":  # for `import *`
                return [name for name in names() if not name.startswith("_")]
            if name not in homes:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            place, new = homes[name]
            return vars(module).setdefault(name, getattr(import_module(place or self.name), new or name))

        vars(module).update(__getattr__=find, __dir__=names)
        super().exec_module(module)
        for name, (place, new) in homes.items():
            if self.name in _AT_ONCE or hasattr(sys.modules.get(place or self.name), new or name):
                find(name)
