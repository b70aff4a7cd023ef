"""The cache of an installation without Redis."""

import random

from django.core.cache.backends.filebased import FileBasedCache


class FileCache(FileBasedCache):
    def _cull(self) -> None:
        """Django lists the whole folder at every write, and each fetching run writes once a second."""
        if random.random() < 0.01:
            super()._cull()  # type: ignore[misc]
