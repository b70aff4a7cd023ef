"""Which of a repository's files are documentation, which are source, and which are neither."""

import re
from pathlib import PurePosixPath

MAX_SOURCE_BYTES = 1024 * 1024  # a larger file is data, or generated

_PROSE = frozenset({".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".org", ".textile", ".rdoc", ".pod"})
_IN_MANUALS = frozenset({".txt", ".html", ".htm", ".pdf", ".docx"})
_MANUALS = frozenset({"doc", "docs", "documentation", "manual", "guide", "guides"})
_CUSTOMARY = re.compile(
    r"(readme|licen[cs]e|unlicense|copying|notice|changelog|changes|history|news|contributing|authors|install|faq)"
    r"(-[\w.-]+)?(\.txt|\.lesser)?"
)
_NOT_ITS_OWN = frozenset({"node_modules", "vendor", "third_party", "site-packages", "bower_components"})
_GENERATED = re.compile(r".*(\.lock|-lock\.(json|yaml)|\.min\.(js|css)|\.map|\.sum)")
_LFS_POINTER = re.compile(rb"version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n([a-z0-9.-]+ .*\n)+size \d+\s*")
_NOT_TEXT = frozenset(
    """7z a avif bin bmp bz2 class db dll doc docx dylib eot exe gif gz h5 ico jar jpeg jpg mo mov mp3 mp4 npy npz o ogg
    onnx otf parquet pdf pkl png ppt pptx psd pt pyc so sqlite svg tar tgz tif tiff ttf wasm wav webm webp whl woff
    woff2 xls xlsx xz zip zst""".split()  # noqa: SIM905
)


def is_lfs_pointer(body: bytes) -> bool:
    """Git LFS keeps a file's content elsewhere, and the API gives the few lines that stand for it."""
    return len(body) < 1024 and bool(_LFS_POINTER.fullmatch(body))


def is_its_own(folder: str) -> bool:
    return _NOT_ITS_OWN.isdisjoint(folder.lower().split("/"))


def is_documentation(path: str) -> bool:
    file = PurePosixPath(path.lower())
    in_manual = file.suffix in _IN_MANUALS and not _MANUALS.isdisjoint(file.parts[:-1])
    customary = _CUSTOMARY.fullmatch(file.name) and (
        file.suffix in ("", ".txt", ".lesser") or file.suffix[1:].isdecimal()
    )
    return file.suffix in _PROSE or in_manual or bool(customary)


def is_worth_listing(path: str, size: int) -> bool:
    file = PurePosixPath(path.lower())
    if not is_its_own(str(file.parent)):
        return False
    is_source = size <= MAX_SOURCE_BYTES and file.suffix[1:] not in _NOT_TEXT and not _GENERATED.fullmatch(file.name)
    return is_source or is_documentation(path)
