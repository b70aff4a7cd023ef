"""What DOCX, PPTX and XLSX files have in common: properties, and relationships between their parts."""

import posixpath
from dataclasses import replace
from typing import Any

from crawlmgr.engine.content.archives import Archive, beside
from crawlmgr.engine.documents import Document

_PROPERTIES = "docProps/core.xml"


class Package(Archive):
    def related(self, part: str) -> dict[str, tuple[str, str]]:
        """By id: the kind, and the name of another part or an outside target as it is written."""
        name = posixpath.join(posixpath.dirname(part), "_rels", f"{posixpath.basename(part)}.rels")
        found = {}
        for one in self.xml(name).iterchildren("*") if name in self.names else ():
            target = one.get("Target", "")
            target = target if one.get("TargetMode") == "External" else beside(part, target)
            found[one.get("Id", "")] = one.get("Type", "").rpartition("/")[2], target
        return found

    def main_part(self, usual: str) -> str:
        return next((name for kind, name in self.related("").values() if kind == "officeDocument"), usual)

    def hyperlinks(self) -> list[str]:
        parts = sorted(
            name.replace("_rels/", "").removesuffix(".rels") for name in self.names if name.endswith(".rels")
        )
        return [target for part in parts for kind, target in self.related(part).values() if kind == "hyperlink"]

    def described(self, document: Document) -> Document:
        parts = self.xml(_PROPERTIES).iterchildren("*") if _PROPERTIES in self.names else ()
        about = {local_name(element): " ".join((element.text or "").split()) for element in parts}
        return replace(
            document,
            title=about.get("title") or document.title,
            author=about.get("creator", ""),
            date=about.get("created", "")[:10],
            description=about.get("description", ""),
            declared_language=about.get("language", ""),
        )


def local_name(element: Any) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Any, name: str, default: str = "") -> str:
    """In whatever namespace, as the strict and the usual form of these files have different ones."""
    pairs = element.items() if element is not None else ()
    return next((value for key, value in pairs if key.endswith(f"}}{name}")), default)
