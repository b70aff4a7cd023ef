"""The language of a text."""

import contextlib
import functools
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import py3langid
from py3langid import langid, modelio

SAMPLE = 1200  # characters; more changes the answer on hardly any page
GLIMPSE = 200
SURE_LETTERS = 40  # in a shorter text, what the page declares is the better guess

_CODE = re.compile(r"^ *(`{3,}).*?^ *\1", re.DOTALL | re.MULTILINE)
# About a seventh of the words in English prose are these. "Is", "of" and "was" are left out, as Dutch has them too.
_ENGLISH = frozenset(b"the and that with this are which from you your it its not can if when they their been".split())
_ONLY_WORDS = re.sub(rb"[^a-z\x80-\xff]", b" ", bytes(range(256)).lower())
_ARRAYS = ("ptc", "pc", "classes", "nextmove", "row", "output")


def language_of(text: str, declared: str = "") -> str:
    """An ISO 639 code, or "" if there is nothing to go by."""
    prose = _CODE.sub("", text[: SAMPLE * 8])
    start = max(0, min(len(prose) // 4, len(prose) - SAMPLE))  # past the title and any table of contents
    sample = prose[start : start + SAMPLE]
    stated = re.match(r"[a-z]{2,3}(?![a-z])", declared.strip().lower())
    if (not stated or stated[0] == "en") and _is_plainly_english(sample):
        return "en"
    letters = sum(map(str.isalpha, sample[: SURE_LETTERS * 10]))
    if stated and letters < SURE_LETTERS:
        return stated[0]
    if not letters:
        return ""
    if len(sample) > 3 * GLIMPSE:  # a glimpse is enough if the page, or another glimpse, says the same
        guess = _classified(sample[:GLIMPSE])
        if (stated and guess == stated[0]) or guess == _classified(sample[-GLIMPSE:]):
            return guess
    return _classified(sample)


def _is_plainly_english(sample: str) -> bool:
    """So is half of the web, and this takes a tenth of the model's time."""
    encoded = sample.encode()
    words = encoded.translate(_ONLY_WORDS).split()
    common = list(filter(_ENGLISH.__contains__, words))
    is_latin = len(encoded) < 1.1 * len(sample)
    return is_latin and len(common) > 0.09 * len(words) and b"the" in common and len(set(common)) >= 4


def _classified(text: str) -> str:
    return str(_identifier().classify(text)[0])


@functools.cache
def _identifier() -> Any:
    """Unpacking the model takes 0.7 s and 100 MB in each process, so an unpacked copy is kept and mapped."""
    folder = platformdirs.user_cache_path("crawlmgr") / f"py3langid-{py3langid.__version__}"
    try:
        if not folder.exists():
            _unpack(folder)
        ptc, pc, classes, nextmove, row, output = (
            np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in _ARRAYS
        )
    except (OSError, ValueError, EOFError):
        return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE)
    return langid.LanguageIdentifier(ptc, pc, classes.tolist(), nextmove.data, output.data, tk_row=row.data)


def _unpack(folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=folder.parent))
    try:
        for name, array in zip(_ARRAYS, modelio.load_model(langid.MODEL_DIR / langid.MODEL_FILE), strict=True):
            np.save(scratch / name, np.asarray(array))
        with contextlib.suppress(OSError):  # another process was quicker
            os.rename(scratch, folder)  # noqa: PTH104
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
