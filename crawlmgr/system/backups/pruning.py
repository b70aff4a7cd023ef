"""Deleting old backups."""

from collections.abc import Iterator

from crawlmgr.storage import Place
from crawlmgr.system.backups import manifests
from crawlmgr.system.backups.manifests import Manifest


def kept(place: Place, keep: int | None = None) -> list[Manifest]:
    """The newest whole backups, or all. Raises `Damaged`, so that nothing is deleted while one cannot be read."""
    return [manifests.read(place, name) for name in manifests.names(place)[-(keep or 0) :]]


def delete_backups(place: Place, keep: int | None) -> Iterator[str]:
    """All that were cut off, and the whole ones but the newest. Their files are left to `pool.sweep`.

    Yields after each deletion: a backup's name when it has ceased to be whole, and otherwise an empty string.
    """
    staying = {manifest.name for manifest in kept(place, keep)}
    for name, paths in manifests.contents(place).items():
        # The manifest goes first, so that what an interruption leaves is not taken for whole.
        for path in [] if name in staying else sorted(paths, key=manifests.path_of(name).__ne__):
            place.delete(path)
            yield name if path == manifests.path_of(name) else ""
