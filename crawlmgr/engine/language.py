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

EXPECTED_START, RARE_HANDICAP = 0.05, 0.04  # shares of the best score

_COMMON = frozenset(
    """ar bg bn ca cs da de el en es et fa fi fr he hi hr hu id it ja ko lt lv nl no pl pt ro ru sk sl sr sv
    ta th tr uk ur vi zh""".split()  # noqa: SIM905
)
# The model takes much standard text for these, so they are given only where the page declares them.
_STANDARD = {"ary": "ar", "arz": "ar", "pcm": "en", "wuu": "zh", "yue": "zh"}
# Inline code, link targets, URLs, formulas and identifiers.
_NO_PROSE = re.compile(
    r"`[^`\n]*`|\]\([^\s)]*\)|\$[^$\n]{1,300}\$|(?<![!-~])[!-~]*?(?:[a-z][A-Z]|[_/=<>{}]|\w[.:]+\w|\w\()[!-~]*"
)
_CODE = re.compile(r"^ *(`{3,}).*?^ *\1", re.DOTALL | re.MULTILINE)
# About a seventh of the words in English prose are these. "Is", "of" and "was" are left out, as Dutch has them too.
_ENGLISH = frozenset(b"the and that with this are which from you your it its not can if when they their been".split())
_ONLY_WORDS = re.sub(rb"[^a-z\x80-\xff]", b" ", bytes(range(256)).lower())
_ARRAYS = ("ptc", "pc", "classes", "nextmove", "row", "output")


def language_of(text: str, declared: str = "", usual: str = "") -> str:
    """An ISO 639 code, or "" if there is nothing to go by. `usual` is the language of the site's other pages."""
    prose = _CODE.sub("", text[: SAMPLE * 8])
    stated = re.match(r"[a-z]{2,3}(?![a-z])", declared.strip().lower())
    expected = stated[0] if stated else usual
    if expected in ("", "en") and _is_plainly_english(_sample(prose)):
        return "en"
    sample = _sample(" ".join(_NO_PROSE.sub(" ", prose).split()))
    letters = sum(map(str.isalpha, sample[: SURE_LETTERS * 10]))
    if not letters or (expected and letters < SURE_LETTERS):
        return expected
    if len(sample) > 3 * GLIMPSE and _identifier().classify(sample[:GLIMPSE])[0] == expected:
        return expected
    return _likeliest(sample, expected)


def _sample(prose: str) -> str:
    start = max(0, min(len(prose) // 4, len(prose) - SAMPLE))  # past the title and any table of contents
    return prose[start : start + SAMPLE]


def _likeliest(sample: str, expected: str) -> str:
    """The model takes all languages for equally common, so the expected gets a start, and the rare a handicap."""
    scores = {str(name): float(score) for name, score in _identifier().rank(sample)[::-1]}
    scale = abs(max(scores.values()))

    def weighed(name: str) -> float:
        if name == expected:
            return scores[name] + EXPECTED_START * scale
        return scores[name] - (0 if name in _COMMON else RARE_HANDICAP * scale) + (name == "en") * 5

    best = max((name for name in scores if name != "zxx"), key=weighed)
    return best if best == expected else _STANDARD.get(best, best)


def _is_plainly_english(sample: str) -> bool:
    """So is half of the web, and this takes a tenth of the model's time."""
    encoded = sample.encode()
    words = encoded.translate(_ONLY_WORDS).split()
    common = list(filter(_ENGLISH.__contains__, words))
    is_latin = len(encoded) < 1.1 * len(sample)
    return is_latin and len(common) > 0.09 * len(words) and b"the" in common and len(set(common)) >= 4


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
