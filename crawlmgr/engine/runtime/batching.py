"""Groups items so that the memory of a group does not depend on what the items happen to be."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def batches(
    items: Iterable[Item], size_of: Callable[[Item], int], max_bytes: int, max_items: int | None = None
) -> Iterator[list[Item]]:
    """A batch ends with the item that takes it to either limit, so nothing is read ahead."""
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= max_bytes or len(batch) == max_items:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
