"""Start or stop this checkout's throw-away servers. Use it as: eval "$(bin/services up)" """

import argparse
import fcntl
import hashlib
import os
import secrets
import shlex
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.servers import Minio, Mongo, Postgres, RabbitMQ, Redis, ServerError, program
from tests.support.servers.programs import SOURCES

SERVERS = {
    "DATABASE_URL": Postgres,
    "CELERY_BROKER_URL": RabbitMQ,
    "REDIS_URL": Redis,
    "MONGODB_URL": Mongo,
    "STORAGE_URL": Minio,
}


def state_folder():
    """Not in the checkout, which PostgreSQL's user may be unable to enter."""
    checkout = hashlib.sha256(bytes(Path(__file__).resolve())).hexdigest()[:12]
    folder = Path(tempfile.gettempdir(), f"crawlmgr-services-{os.geteuid()}-{checkout}")
    folder.mkdir(exist_ok=True)
    if folder.lstat().st_uid != os.geteuid():
        raise ServerError(f"{folder} belongs to another user")
    folder.chmod(0o711)
    return folder


def servers_in(folder):
    return {name: kind(folder / kind.__name__.lower()) for name, kind in SERVERS.items()}


def install(_folder):
    for name in SOURCES:
        program(name)


def up(folder):
    program("nginx")  # the tests start it themselves
    servers = servers_in(folder)
    with ThreadPoolExecutor() as threads:
        urls = dict(zip(servers, threads.map(lambda server: server.start().url, servers.values()), strict=True))
    key = folder / "secret_key"
    if not key.exists():
        key.write_text(secrets.token_urlsafe(50))
    others = {"SECRET_KEY": key.read_text(), "AWS_EC2_METADATA_DISABLED": "true", "CRAWLMGR_SERVICES": str(folder)}
    for name, value in (urls | others).items():
        print(f"export {name}={shlex.quote(value)}")


def down(folder):
    for server in servers_in(folder).values():
        server.stop()
    shutil.rmtree(folder)


def main():
    actions = {"install": install, "up": up, "down": down}
    parser = argparse.ArgumentParser("bin/services", description=__doc__)
    parser.add_argument("action", choices=actions)
    action = actions[parser.parse_args().action]
    try:
        folder = state_folder()
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            action(folder)
    except ServerError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
