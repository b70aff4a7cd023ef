"""The environment of the tests, and of the processes that they start."""

import json
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SETTINGS = ("DATABASE_URL", "CELERY_BROKER_URL", "REDIS_URL", "STORAGE_URL", "MONGODB_URL", "SECRET_KEY", "EMAIL_URL")
QUICK = {"CRAWLMGR_RETRY_SECONDS": "0.05", "CRAWLMGR_TICK_SECONDS": "0.1", "AWS_EC2_METADATA_DISABLED": "true"}
QUICK["CRAWLMGR_BACKUP_URL"] = ""  # or the tests would prune a developer's own backups

# Only what `bin/services up` exported counts, so the tests can never touch a real installation. The copy is for
# pytest's worker processes, which inherit an environment that the settings have already emptied.
_exported = {name: os.environ.get(name, "") for name in SETTINGS} if os.environ.get("CRAWLMGR_SERVICES") else {}
SERVICES = json.loads(os.environ.setdefault("CRAWLMGR_TEST_SERVICES", json.dumps(_exported)))

LONG = bool(os.environ.get("CRAWLMGR_TEST_LONG"))  # more seeds, and jobs that last over a minute
