"""The Tesseract program, where it is installed. Nothing is ever downloaded for it."""

import os
import re
import subprocess
from collections.abc import Sequence

from cachetools.func import ttl_cache

DEFAULT_LANGUAGE = "eng"
# Tesseract's names for two-letter codes. Its own names, such as chi_tra, are taken as they are.
_NAMES = dict(
    pair.split(":")
    for pair in """af:afr am:amh ar:ara az:aze be:bel bg:bul bn:ben bs:bos ca:cat cs:ces cy:cym da:dan de:deu el:ell
    en:eng eo:epo es:spa et:est eu:eus fa:fas fi:fin fr:fra ga:gle gl:glg gu:guj he:heb hi:hin hr:hrv hu:hun hy:hye
    id:ind is:isl it:ita ja:jpn ka:kat kk:kaz km:khm kn:kan ko:kor la:lat lo:lao lt:lit lv:lav mk:mkd ml:mal mn:mon
    mr:mar ms:msa mt:mlt my:mya nb:nor ne:nep nl:nld nn:nor no:nor pa:pan pl:pol pt:por ro:ron ru:rus si:sin sk:slk
    sl:slv sq:sqi sr:srp sv:swe sw:swa ta:tam te:tel th:tha tl:fil tr:tur uk:ukr ur:urd uz:uzb vi:vie
    zh:chi_sim""".split()  # noqa: SIM905
)


class Unavailable(Exception):
    """The message says why a page cannot be read."""


def name_of(language: str) -> str:
    """Raises `ValueError` for what can be no language's name."""
    code = language.strip().lower()
    name = "chi_tra" if code in ("zh-tw", "zh-hk", "zh-hant") else _NAMES.get(code.partition("-")[0], code)
    if not re.fullmatch(r"[a-z]{3}(_[a-z]+){0,2}", name):
        raise ValueError(f"“{language}” is no language code, such as en, de or chi_tra")
    return name


def for_site(language: str) -> tuple[str, ...]:
    """Where none are named: the language of a site's pages if it can be read here, and English."""
    return tuple(name for name in (_NAMES.get(language), DEFAULT_LANGUAGE) if name and name in _installed())


def check(languages: Sequence[str]) -> None:
    """Raises `Unavailable` unless all of them can be read here."""
    installed = _installed()
    if missing := [name for name in map(name_of, languages or [DEFAULT_LANGUAGE]) if name not in installed]:
        raise Unavailable(f"Tesseract has no data for {', '.join(missing)}")


def read(image: bytes, dpi: int, languages: Sequence[str], seconds: float) -> bytes:
    """As hOCR."""
    check(languages)
    names = "+".join(dict.fromkeys(map(name_of, languages or [DEFAULT_LANGUAGE])))
    mode = "1" if "osd" in _installed() else "3"  # the first also finds which way up a page is
    options = ["--dpi", str(dpi), "--psm", mode, "-l", names, "-c", "tessedit_create_hocr=1"]
    return _run(["stdin", "stdout", *options], image, seconds)


@ttl_cache(ttl=10)
def _installed() -> list[str]:
    return _run(["--list-langs"], b"", 30).decode(errors="replace").split("\n")[1:]


def _run(arguments: list[str], given: bytes, seconds: float) -> bytes:
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}  # workers share the cores already
    try:
        done = subprocess.run(
            ["tesseract", *arguments], input=given, capture_output=True, timeout=seconds, env=environment
        )
    except FileNotFoundError:
        raise Unavailable("Tesseract is not installed") from None
    except subprocess.TimeoutExpired:
        raise Unavailable(f"Tesseract took more than {seconds:g} s for a page") from None
    if done.returncode:
        raise Unavailable(f"Tesseract failed: {done.stderr.decode(errors='replace').strip()[-120:]}")
    return done.stdout
