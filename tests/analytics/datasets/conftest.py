import json
import random
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest

WORDS = [f"{a}{b}{c}" for a in ("ka", "lo", "mi", "nu", "pe", "ro") for b in "bdgmnst" for c in ("a", "en", "is", "ou")]


def story(seed, words=120):
    """Sentences that share no run of words with those of another seed."""
    pick = random.Random(seed)
    return " ".join(f"The {' '.join(pick.choices(WORDS, k=9))}." for _ in range(words // 10))


@dataclass
class Built:
    folder: Path

    @property
    def manifest(self):
        return json.loads((self.folder / "manifest.json").read_text())

    def rows(self, split=""):
        return [row for path in sorted(self.folder.glob(f"data/{split}*")) for row in pq.read_table(path).to_pylist()]

    def pages(self, split=""):
        return sorted({short(row["url"]) for row in self.rows(split)})

    @property
    def dropped(self):
        return pq.read_table(self.folder / "dropped").to_pylist()

    @property
    def files(self):
        return {
            str(path.relative_to(self.folder)): path.read_bytes() for path in self.folder.rglob("*") if path.is_file()
        }


def short(url):
    return url.removeprefix("https://").replace(".test", "")


@pytest.fixture
def build(stored, command, tmp_path, monkeypatch):
    """Runs `export --to`, and checks that every record is in a shard or in the list of dropped ones."""
    monkeypatch.chdir(tmp_path)

    def run(*flags, to="out"):
        command("export", "--to", to, "--overwrite", *flags)
        built = Built(tmp_path / to)
        manifest = built.manifest
        assert manifest["read"] == manifest["kept"] + sum(manifest["dropped"].values())
        if manifest["settings"]["format"] == "parquet":
            listed = (manifest[name] for name in ("dropped", "marked", "dropped_chunks"))
            assert (len(built.rows()), len(built.dropped)) == (
                manifest["rows"],
                sum(sum(one.values()) for one in listed),
            )
        return built

    return run
