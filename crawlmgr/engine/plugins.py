"""Tables that third parties extend, by an entry point or a setting.

Both are read from the environment, so the sandbox's child processes find the same plug-ins as their parent.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any


class PluginError(ValueError):
    pass


def any_added() -> bool:
    """Quick to answer, since it imports no table."""
    settings = ("CRAWLMGR_PLATFORMS", "CRAWLMGR_CONTENT_TYPES", "CRAWLMGR_PROTOCOLS")
    return bool(_entry_points()) or any(map(os.environ.get, settings))


class Table(Mapping[str, str]):
    """From names to `module` or `module:attribute`. The setting outranks entry points, and both the built-in lines."""

    def __init__(self, kind: str, built_in: dict[str, str], contract: str, fits: Callable[[Any], bool]) -> None:
        self.group = f"crawlmgr.{kind}"
        self.setting = f"CRAWLMGR_{kind.upper()}"
        self._built_in, self._contract, self._fits = built_in, contract, fits

    @functools.cached_property
    def lines(self) -> dict[str, str]:
        installed = {name: target for group, name, target, _ in _entry_points() if group == self.group}
        return self._built_in | installed | self._configured()

    @functools.cached_property
    def added(self) -> list[str]:
        return [name for name, target in self.lines.items() if target != self._built_in.get(name)]

    def __getitem__(self, name: str) -> str:
        return self.lines[name]

    def __contains__(self, name: object) -> bool:
        return name in self.lines

    def __iter__(self) -> Iterator[str]:
        return iter(self.lines)

    def __len__(self) -> int:
        return len(self.lines)

    def load(self, name: str) -> Any:
        target = self[name]
        try:
            plugin = resolve_name(target)
        except Exception as error:  # importing runs the plug-in's own code
            raise PluginError(f"{self.group}: cannot load {target} for {name}: {error}") from error
        if not self._fits(plugin):
            raise PluginError(f"{self.group}: {target}, named for {name}, is not {self._contract}")
        return plugin

    def version(self) -> str:
        """Changes when a plug-in comes, goes or is upgraded, so that stored records are made again."""
        installed = [point for point in _entry_points() if point[0] == self.group]
        return repr([sorted(installed), sorted(self._configured().items())])

    def _configured(self) -> dict[str, str]:
        lines = {}
        for entry in filter(None, map(str.strip, os.environ.get(self.setting, "").split(","))):
            name, _, target = map(str.strip, entry.partition("="))
            if not (name and target):
                raise PluginError(f"{self.setting}: {entry!r} is not NAME=MODULE or NAME=MODULE:ATTRIBUTE")
            lines[name.lower()] = self._built_in.get(target, target)  # a built-in line under another name
        return lines


@functools.cache
def _entry_points() -> list[tuple[str, str, str, str]]:
    """Group, name, target and the package's version. Asking `importlib.metadata` about every package is slow."""
    found = []
    for folder in _folders_with_plugins():
        from importlib.metadata import Distribution

        package = Distribution.at(folder)
        found += [(point.group, point.name.lower(), point.value, package.version) for point in package.entry_points]
    return found


def _folders_with_plugins() -> Iterator[Path]:
    for place in dict.fromkeys(sys.path):
        with contextlib.suppress(OSError), os.scandir(place or ".") as entries:
            for entry in entries:
                if entry.name.endswith((".dist-info", ".egg-info")):
                    with contextlib.suppress(OSError):
                        if b"[crawlmgr." in Path(entry.path, "entry_points.txt").read_bytes():
                            yield Path(entry.path)
