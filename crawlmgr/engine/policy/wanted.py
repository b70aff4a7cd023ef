"""The content types that a site wants. Another is refused by its URL's ending, or else before its body is read."""

import re
from dataclasses import dataclass

from crawlmgr.engine import content, urls

MEDIA = {"images": "image/", "videos": "video/"}

_LEAD_TO_OTHERS = ("html", "uri_list")  # downloaded for their links, whether or not they yield records
_ENDINGS = {
    **{ending: ending for ending in ("pdf", "docx", "pptx", "xlsx", "odt", "epub", "csv")},
    "tsv": "csv",
    "txt": "text",
    "md": "text",
    "json": "json",
    "jsonl": "json",
    "xml": "xml",
}
# Known without asking to hold no text that the built-in types can extract.
_NO_TEXT = frozenset(
    """7z aac apk avi avif bin bmp bz2 css deb dll dmg doc eot eps exe flac flv gif heic ico iso jar jpeg jpg m4a
    m4v mkv mov mp3 mp4 mpeg mpg msi odp ods ogg ogv otf pkg png ppt psd rar rpm svg swf tar tgz tif tiff ttf
    wasm wav webm webp whl wmv woff woff2 xls xz zip zst""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Wanted:
    documents: tuple[str, ...] = ()  # by `name_of`; with none named, all
    media: tuple[str, ...] = ()  # keys of `MEDIA`

    def yields_record(self, media_type: str) -> bool:
        if media_type not in content.CONTENT_TYPES:
            return self.stores(media_type)
        return not self.documents or name_of(media_type) in (*self.documents, "uri_list", "export")

    def stores(self, content_type: str) -> bool:
        return any(content.declared_type(content_type).startswith(MEDIA[kind]) for kind in self.media)

    def downloads(self, content_type: str) -> bool:
        """A vague type is downloaded, since the body will tell."""
        declared = content.declared_type(content_type)
        if declared in content.CONTENT_TYPES:
            return self.yields_record(declared) or name_of(declared) in _LEAD_TO_OTHERS
        return content.is_vague(declared) or self.stores(declared)

    def refuses_ending(self, url: str) -> bool:
        name = urls.split(url).path.rpartition("/")[2].lower()
        if "." not in name or ":" in name:  # a colon marks a wiki's page about a file, such as File:Map.png
            return False
        ending = name.rpartition(".")[2]
        if ending in _NO_TEXT:
            could_be_wanted = self.media or content.CONTENT_TYPES.added
            return not (could_be_wanted and self.yields_record(content.type_by_name(name)))
        unasked = bool(self.documents) and ending in _ENDINGS and _ENDINGS[ending] not in self.documents
        return unasked or name.endswith(".tar.gz")


def name_of(media_type: str) -> str:
    """A content type goes by the name of its module."""
    return re.split("[.:]", content.CONTENT_TYPES[media_type])[-1].lower()


def names() -> list[str]:
    return [name for name in dict.fromkeys(map(name_of, content.CONTENT_TYPES)) if name not in ("uri_list", "export")]
