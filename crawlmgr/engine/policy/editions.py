"""Versions and translations, as URLs name them: /docs/2.1/, /latest/, /de/, ?lang=de."""

import re
from functools import lru_cache
from typing import NamedTuple

from crawlmgr.engine import urls

CURRENT = ("latest", "stable", "current")
UNRELEASED = (
    "next",
    "dev",
    "devel",
    "develop",
    "development",
    "main",
    "master",
    "trunk",
    "nightly",
    "beta",
    "unstable",
)
MANUALS = frozenset(
    """doc docs documentation manual manuals guide guides handbook help reference api wiki learn book kb support
    tutorial tutorials developer developers hilfe aide ayuda dokumentation handbuch""".split()  # noqa: SIM905
)

# Codes that are also common names of folders, such as `js`, `my` and `io`, are left out.
_LANGUAGES = """ar az bg bn ca cn cs da de el en es et eu fa fi fr gl he hi hr hu hy id it ja jp ka kk ko kr lt lv mk nb
    nl no pl pt ro ru sk sl sq sr sv sw ta th tr tw ua uk ur uz vi zh"""
_LANGUAGE = re.compile(rf"(?:{'|'.join(_LANGUAGES.split())})(?:[-_](?:[a-z]{{2}}|han[st]|latn|419))?")
_NUMBERS = r"\d{1,4}(?:\.(?:\d{1,3}|x)){1,3}"
_VERSION = re.compile(rf"(?:v\d{{1,3}}|(?:v|[a-z]{{1,20}}[-_]v?)?{_NUMBERS})(?:[-.]?(?:a|b|rc|alpha|beta|lts)\.?\d*)?")
_COUNTRIES = {"cn": "zh", "tw": "zh", "jp": "ja", "kr": "ko", "ua": "uk", "nb": "no"}
_PARAMETERS = frozenset({"version", "ver", "view", "lang", "language", "locale", "hl"})


class Edition(NamedTuple):
    """The names are as the URL spells them, and empty where it has none."""

    version: str
    language: str
    stem: str  # the URL without them and its scheme, which is the same for all editions of a page


@lru_cache(maxsize=1024)
def of(url: str) -> Edition:
    _, authority, path, query = urls.split(url)
    found, kept, before = {"version": "", "language": ""}, [], ""
    *folders, name = path[1:].split("/")
    for folder in folders:
        if (kind := kind_of(folder, before)) and not found[kind]:
            found[kind] = folder
        else:
            kept.append(folder)
        before = folder
    pairs = []
    for pair in filter(None, query.split("&")):
        key, _, value = pair.partition("=")
        if key.lower() in _PARAMETERS and (kind := kind_of(value)) and not found[kind]:
            found[kind] = value
        else:
            pairs.append(pair)
    stem = "/".join([authority, *kept, name])
    return Edition(found["version"], found["language"], f"{stem}?{'&'.join(pairs)}" if pairs else stem)


def kind_of(name: str, before: str = "") -> str:
    """`version`, `language`, or empty. A bare number is a version only after a folder such as /docs/."""
    name = name.lower()
    if name in CURRENT or name in UNRELEASED or _VERSION.fullmatch(name):
        return "version"
    if name.isdecimal() and len(name) <= 2 and before.lower() in MANUALS:
        return "version"
    return "language" if _LANGUAGE.fullmatch(name) else ""


def newness(version: str) -> tuple[int, tuple[int, ...]]:
    """The higher, the more a reader wants it. Pages without a version are the current ones of a site that has some."""
    name = version.lower()
    if name in CURRENT:
        return 4, (len(CURRENT) - CURRENT.index(name),)
    if not name or name in UNRELEASED:
        return 0 if name else 3, ()
    is_final = not re.search(r"\d[-.]?(a|b|rc|alpha|beta)\.?\d*$", name)
    return 2 if is_final else 1, tuple(map(int, re.findall(r"[0-9]+", name)))


def names_a_manual(folder: str) -> bool:
    """Whether a path ends as the top of a manual does: in a word such as `docs`, a version or a language."""
    before, name = f"//{folder.strip('/')}".split("/")[-2:]
    return name.lower() in MANUALS or bool(kind_of(name, before))


def is_in_language(named: str, language: str) -> bool:
    """Whether a URL's name for a language fits a text's ISO code."""
    code = re.split("[-_]", named.lower())[0]
    return _COUNTRIES.get(code, code) == language
