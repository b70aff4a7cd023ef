"""Writing a dataset from a program, in one call."""

import json
from typing import Any

from analytics.datasets import operations
from analytics.datasets.build import starting
from analytics.datasets.build.destination import CARD, MANIFEST
from analytics.datasets.selection import Selection

__all__ = ["CARD", "MANIFEST", "write"]


def write(
    selection: Selection, destination: str, shard_format: str, shard_bytes: int, by: str, *, overwrite: bool = False
) -> dict[str, Any]:
    """Returns the manifest. A shard ends with the record that takes it past `shard_bytes` before compression."""
    shards = starting.Shards(shard_format, shard_bytes, operations.absolute(destination), overwrite, is_here=True)
    manifest = json.loads(operations.finish(starting.start(selection.snapshots, selection.recipe, by, shards)).manifest)
    selection.counts.include({name: manifest[name] for name in ("read", "unjudged", "rows", "characters", "dropped")})
    selection.counts.include({name: manifest[name] for name in ("masked", "languages", "licenses")})
    selection.counts.sources.update({site["source"]: site["kept"] for site in manifest["sites"]})
    return dict(manifest)
