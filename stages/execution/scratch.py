"""Tables that one slice of a stage hands to the next. Work that fits into a few seconds never stores any."""

from collections import defaultdict
from collections.abc import Callable

from stages import files
from stages.execution import disposal
from stages.execution.slices import Slice
from stages.files import tables

_KIND = "scratch"  # no row names these files, so that retention or a purge removes any that are left


class Scratch:
    def __init__(self, slice: Slice) -> None:
        self._slice = slice
        self._names: dict[str, list[str]] = slice.cursor.setdefault(_KIND, {})
        self._saved: dict[str, list[tables.Table]] = {}
        self._unsaved: dict[str, list[tables.Table]] = defaultdict(list)

    def add(self, name: str, table: tables.Table) -> None:
        self._unsaved[name].append(table)

    def get(self, name: str) -> list[tables.Table]:
        """Raises `FileNotFoundError` if they have been removed, or were not restored."""
        if name not in self._saved:
            self._saved[name] = [tables.read(file) for file in self._slice.checking(self._names.get(name, ()))]
        return [*self._saved[name], *self._unsaved[name]]

    def free(self, name: str) -> None:
        """They are not needed again."""
        self._saved[name], self._unsaved[name] = [], []

    def advance(self, also: Callable[[], None] = lambda: None, **moved: object) -> None:
        """Move the slice's cursor, and save the tables with it if it is time. `also` may add a last one."""
        self._slice.check()
        self._slice.cursor |= moved
        if self._slice.should_save:
            also()
            self.save()
            self._slice.save()

    def save(self) -> None:
        """Call this before the cursor is saved in any other way."""
        import pyarrow as pa

        run, stage_run = self._slice.run, self._slice.stage_run
        for name, unsaved in self._unsaved.items():
            if unsaved:
                self._saved[name] = self.get(name)
                file = tables.save(run, stage_run, _KIND, [pa.concat_tables(unsaved)], unsaved[0].schema)
                self._names.setdefault(name, []).append(file.name)
                unsaved.clear()

    def delete(self) -> None:
        try:
            disposal.delete_unnamed(file for names in self._names.values() for file in names)
        except files.StorageDown:
            return
