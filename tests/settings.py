"""crawlmgr's settings with short waits, in a home of their own."""

import atexit
import os
import shutil
import tempfile

from tests.support.environment import QUICK, SERVICES, SETTINGS

_home = tempfile.mkdtemp(prefix="crawlmgr-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

# Empty values also keep a developer's own .env out of the tests.
os.environ.update(dict.fromkeys(SETTINGS, "") | QUICK | {"CRAWLMGR_HOME": _home})
if not os.environ.get("CRAWLMGR_TEST_SQLITE"):
    os.environ["DATABASE_URL"] = SERVICES.get("DATABASE_URL", "")

from crawlmgr.settings import *  # noqa: E402, F403
from crawlmgr.settings import DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("postgresql"):
    DATABASES["default"]["TEST"] = {"NAME": f"test_{os.getpid()}"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


WHITENOISE_AUTOREFRESH = True  # or each test client would list every static file
