"""Finds the servers' programs, and installs those that are missing."""

import fcntl
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.servers.server import ServerError

IS_ROOT = os.geteuid() == 0
# PostgreSQL refuses to run as root, and no other user can read root's home.
_CACHES = Path("/var/cache" if IS_ROOT else os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = _CACHES / "crawlmgr-services"


class Source(NamedTuple):
    conda: str
    debian: str = ""
    folder: str = "bin"  # in the conda environment


SOURCES = {
    "postgres": Source("postgresql", "postgresql"),
    "redis-server": Source("redis-server", "redis-server"),
    "nginx": Source("nginx", "nginx-light"),
    "rabbitmq-server": Source("rabbitmq-server", folder="lib/rabbitmq/sbin"),
    "mongod": Source("mongodb=8.0"),
    "minio": Source("minio-server"),
    "pgbouncer": Source("", "pgbouncer"),
    "docker-compose": Source("docker-compose"),
}


def program(name):
    with _alone():
        if not _find(name):
            _install(name)
        if found := _find(name):
            return found
    raise ServerError(f"{name} is still missing after its package was installed")


def debian_rabbitmq():
    """The root of Debian's RabbitMQ and Erlang. They are only unpacked, since installing them starts a service."""
    root = CACHE / "debian-rabbitmq"
    with _alone():
        if root.exists():
            return root
        if not shutil.which("apt-get"):
            raise ServerError("Debian's RabbitMQ needs apt-get")
        draft = root.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        if IS_ROOT:
            _run("apt-get", "update", "-qq")
        _run("apt-get", "download", "-qq", "rabbitmq-server", *_erlang_packages(), cwd=draft)
        for package in list(draft.glob("*.deb")):
            _run("dpkg", "--extract", package, draft)
            package.unlink()
        erl = draft / "usr/lib/erlang/bin/erl"
        erl.write_text(erl.read_text().replace("=/usr/lib/erlang", f'="{root}/usr/lib/erlang"'))
        return draft.rename(root)


def _erlang_packages():
    command = ["apt-cache", "depends", "--recurse", "--important", "rabbitmq-server"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return sorted({line for line in lines if line.startswith("erlang-")})


def _find(name):
    source = SOURCES[name]
    folders = [CACHE / name / source.folder]
    if source.debian:
        folders += [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin", *os.get_exec_path()]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else None


def _install(name):
    source = SOURCES[name]
    print(f"Installing {name} ...", file=sys.stderr)
    if source.debian and IS_ROOT and shutil.which("apt-get"):
        _run("apt-get", "update", "-qq")
        with _no_services_started():
            _run("apt-get", "install", "-qq", "--yes", "--no-install-recommends", source.debian)
    elif not source.conda:
        raise ServerError(f"{name} is missing, and conda-forge has none: install your system's {source.debian} package")
    elif shutil.which("micromamba"):
        _run("micromamba", "create", "--quiet", "--yes", "--prefix", CACHE / name, "-c", "conda-forge", source.conda)
    else:
        other = f", or install Debian's {source.debian} as root" if source.debian else ""
        raise ServerError(f"{name} is missing: put micromamba on the PATH, so that it can come from conda-forge{other}")


@contextmanager
def _no_services_started():
    """Debian's packages ask this script whether they may start their service."""
    policy = Path("/usr/sbin/policy-rc.d")
    if policy.exists():
        yield
        return
    policy.write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)
    try:
        yield
    finally:
        policy.unlink()


@contextmanager
def _alone():
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run(*command, cwd=None):
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    if subprocess.run(command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=2).returncode:
        raise ServerError(f"`{' '.join(map(str, command))}` failed; the cause is above")
