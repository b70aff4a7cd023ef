"""The sites that the benchmarks crawl: four real manuals, and generated articles."""

import os
import random
import shutil
import string
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.timed_commands import require
from tests.support.servers.programs import CACHE

ONLY_PAGES = r"(\.html|/)$"

# Debian's packages, and where in each its manual lies.
_MANUALS = {
    "python3.11-doc": "python3.11/html",
    "postgresql-doc-15": "postgresql-doc-15/html",
    "python-django-doc": "python-django-doc/html",
    "sqlite3-doc": "sqlite3",
}
_letters = random.Random(0)
_WORDS = ["".join(_letters.choices(string.ascii_lowercase, k=_letters.randint(2, 9))) for _ in range(5000)]


def manuals() -> list[Path]:
    """Downloaded on first use, and only unpacked."""
    CACHE.mkdir(parents=True, exist_ok=True)
    for package in _MANUALS:
        if not (CACHE / package).exists():
            require(shutil.which("apt-get"), "the manuals come from Debian 12's packages, which needs apt-get")
            with tempfile.TemporaryDirectory(dir=CACHE) as draft:
                download = subprocess.run(["apt-get", "download", "-qq", package], cwd=draft, capture_output=True)
                require(download.returncode == 0, f"could not download {package}; run `apt-get update`")
                subprocess.run(["dpkg", "--extract", *Path(draft).glob("*.deb"), f"{draft}/files"], check=True)
                Path(draft, "files").rename(CACHE / package)
    return [CACHE / package / "usr/share/doc" / folder for package, folder in _MANUALS.items()]


def articles(folder: Path, pages: int) -> Path:
    """Each page has the same menu, and links to ten more."""
    folder.mkdir()
    names = ["index", *(f"p{number}" for number in range(1, pages))]
    for number, name in enumerate(names):
        write_article(folder, name, [*names[:10], *names[10 * number + 1 : 10 * number + 11]])
    return folder


def write_article(folder: Path, name: str, links: list[str], edition: int = 0) -> None:
    choose = random.Random(f"{name} {edition}")
    paragraphs = "".join(f"<p>{' '.join(choose.choices(_WORDS, k=60)).capitalize()}.</p>" for _ in range(8))
    menu = "".join(f'<a href="/{link}.html">{link}</a> ' for link in links).replace("/index.html", "/")
    path = folder / f"{name}.html"
    path.write_text(f"<title>{name}</title><nav>{menu}</nav><article><h1>{name}</h1>{paragraphs}</article>")
    os.utime(path, (written := time.time() - 1000 + 100 * edition, written))
