"""Where state lives, and how crawling is paced."""

from typing import Any

import django_stubs_ext

from crawlmgr.config import environment
from crawlmgr.config.environment import env, number
from crawlmgr.engine.runtime import open_files
from crawlmgr.engine.version import user_agent
from crawlmgr.storage import places

django_stubs_ext.monkeypatch()  # lets annotations subscript Django's classes

HOME = environment.home()
SECRET_KEY = env.str("SECRET_KEY", "") or environment.stored_secret_key(HOME)
DEBUG = env.bool("CRAWLMGR_DEBUG", False)

# Where state lives

DATABASES = {"default": environment.database(env.str("DATABASE_URL", ""), HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STORAGE_URL = env.str("STORAGE_URL", "") or str(HOME / "files")
STORAGES = {
    "default": places.backend(STORAGE_URL),
    "staticfiles": {
        "BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage",
        # For `collectstatic`, which Procfile platforms run unasked. WhiteNoise warns of a STATIC_ROOT that is absent.
        "OPTIONS": {"location": HOME / "static"},
    },
}
REDIS_URL = env.str("REDIS_URL", "")
CACHES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": "crawlmgr",
        "OPTIONS": {"socket_timeout": 1, "socket_connect_timeout": 1},
    }
    if REDIS_URL
    else {
        "BACKEND": "crawlmgr.servers.file_cache.FileCache",
        "LOCATION": HOME / "cache",
        "OPTIONS": {"MAX_ENTRIES": 1000},
    },
    # Of the API's `read`. Never in Redis, where pages would crowd out the counters.
    "pages": {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": HOME / "cache" / "pages",
        "TIMEOUT": 24 * 3600,
        "OPTIONS": {"MAX_ENTRIES": 2000},
    },
}
MONGODB_URL = env.str("MONGODB_URL", "")
CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "")

# Crawling

STAGES = [
    "stages.discover.Discover",
    "stages.fetch.Fetch",
    "stages.extract.Extract",
    "stages.dedupe.Dedupe",
    "analytics.stage.Analytics",
]
JOBS = [
    "stages.corpus.export_jobs.BuildExports",
    "stages.importing.job.ImportArchives",
    "stages.upkeep.deletion.RemoveFiles",
    "analytics.mongo_sync.Sync",
    "analytics.search.jobs.Indexing",
    "analytics.search.jobs.Embedding",
    "analytics.datasets.build.job.BuildDataset",
    "analytics.datasets.upkeep.Upkeep",
    "analytics.agents.jobs.Webhooks",
    "analytics.agents.jobs.Expiry",
    "stages.upkeep.retention.Retention",
    "crawlmgr.system.takedown.purge.Purge",
    "stages.upkeep.compaction.Compaction",
    "crawlmgr.notifications.delivery.Deliver",
    "crawlmgr.notifications.storage_watch.WatchStorage",
    "crawlmgr.system.backups.job.Backup",
]
CHORES: list[str] = []  # more of the same, under the name that earlier versions had
EXPLAINERS = ["analytics.datasets.funnel.notes_on"]  # what else `why` says of a site's URL
USER_AGENT = user_agent(env.str("CRAWLMGR_CONTACT", "").strip())
LIMITS = environment.limits()
PROCESSES = environment.cores()
WANTED_FETCH_THREADS = int(number("FETCH_THREADS", 256))
FETCH_THREADS = min(WANTED_FETCH_THREADS, open_files.room_for_runs())
MAX_ACTIVE_RUNS = int(number("MAX_ACTIVE_RUNS", 200))
TICK_SECONDS = number("TICK_SECONDS", 2)
SLICE_SECONDS = number("SLICE_SECONDS", 30)
LEASE_SECONDS = number("LEASE_SECONDS", 15)
HANG_SECONDS = number("HANG_SECONDS", 180)
COMMIT_PAGES = int(number("COMMIT_PAGES", 200))
MAX_ATTEMPTS = int(number("MAX_ATTEMPTS", 4))
RETRY_SECONDS = number("RETRY_SECONDS", 2)
HOST_PATIENCE_SECONDS = number("HOST_PATIENCE_SECONDS", 3600)

# Backups

BACKUP_URL = env.str("CRAWLMGR_BACKUP_URL", "").strip()
BACKUP_HOURS = number("BACKUP_HOURS", 24)
BACKUP_KEEP = max(1, int(number("BACKUP_KEEP", 7)))

# Django

USE_TZ = True
TIME_ZONE = env.str("CRAWLMGR_TIME_ZONE", "UTC")
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"default": {"()": f"crawlmgr.config.logs.{'Json' if CELERY_BROKER_URL else 'Plain'}Formatter"}},
    "handlers": {"default": {"class": "logging.StreamHandler", "formatter": "default"}},
    "root": {"handlers": ["default"], "level": env.str("CRAWLMGR_LOG_LEVEL", "WARNING").upper()},
    # urllib3 warns of every malformed header that a crawled site sends.
    "loggers": {"urllib3": {"level": "ERROR"}, "django": {"handlers": []}},
}
