"""A page's text layer as words with places and fonts. A call into PDFium is dear, so few are made for each word."""

import ctypes
import functools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from crawlmgr.engine.content.pdf import calls
from crawlmgr.engine.content.pdf.layout import RIGHT_TO_LEFT, Box, Font, Page, Word

_TOKEN = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")  # PDFium marks a hyphen at a line's end, and omits the break
_LETTER = re.compile(r"[^\W\d_]")
_ODD = re.compile("[\0-\x1f\x7f-\x9f\xad\u200b-\u200f\ue000-\uf8ff\ufb00-\ufdff\ufe70-\ufeff\ufffe\uffff]")
_ACCENTED = re.compile("([´¨ˆ˜ˇ])([A-Za-zı])")  # as TeX's older fonts draw them
_COMBINING = dict(zip("´¨ˆ˜ˇ", "\u0301\u0308\u0302\u0303\u030c", strict=True))
_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?!um)|[-,]bd|\b(cm|sf|ec)(ss)?(bx|b\d)", re.IGNORECASE)
_ITALIC = re.compile(r"(?<!math)ital|obli|[-,](bold)?it\b|\b(cm|sf|ec)(bx)?(ti|sl)\d", re.IGNORECASE)
_MONOSPACE = re.compile(
    r"mono(?!type)|courier|consol|menlo|typewriter|nimbusmon|\b(cm|sf|ec|tx|t1x)(sl|i|b)?tt", re.IGNORECASE
)
_PICTURES = re.compile("(wing|web)dings|dingbats", re.IGNORECASE)
_FORCE_BOLD = 1 << 18
_AXES = ((1, 0, 0, -1), (0, 1, 1, 0), (-1, 0, 0, 1), (0, -1, -1, 0))  # by the quarter turns of the text


class View(NamedTuple):
    """Turns and mirrors a page so that its text runs from left to right and from the top down."""

    xx: int
    xy: int
    yx: int
    yy: int
    top: float = 0

    def box(self, x0: float, y0: float, x1: float, y1: float) -> Box:
        xx, xy, yx, yy, top = self
        x0, x1, y0, y1 = xx * x0 + xy * y0, xx * x1 + xy * y1, yx * x0 + yy * y0 - top, yx * x1 + yy * y1 - top
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))


class _Style(NamedTuple):
    size: float
    turns: int
    font: int  # its address
    level: int


class TextLayer:
    """`levels` has the level of each marked content that is tagged as a heading."""

    def __init__(self, page: Any, levels: Mapping[int, int]) -> None:
        self._owner = page.get_textpage()
        self._raw, self._levels = self._owner.raw, levels
        self._styles: dict[int | None, _Style] = {}
        self._fonts: dict[int, Font] = {0: Font()}
        self._pictures: set[int] = set()  # fonts of bullets, whose characters are often mapped to letters
        self._x, self._y, self._rect = ctypes.c_double(), ctypes.c_double(), pdfium.FS_RECTF()
        self._to_x, self._to_y, self._to_rect = map(ctypes.byref, (self._x, self._y, self._rect))
        self._matrix = (ctypes.c_float * 6)()
        self._characters = self._read()
        self.text = clean(re.sub("[\x02\ufffe]", "", self._characters.replace("\r\n", "\n")), keep="\n\t")
        self._tokens = [token.span() for token in _TOKEN.finditer(self._characters)]
        sample = self._tokens[:: len(self._tokens) // 25 + 1]
        turns = Counter(self._style(start).turns for start, end in sample for _ in range(end - start))
        self._turns = max(turns, key=turns.__getitem__, default=0)
        backward = len(RIGHT_TO_LEFT.findall(self.text))
        self._has_backward = backward > 0
        self._mirrored = self._has_backward and 2 * backward > len(_LETTER.findall(self.text))
        xx, xy, yx, yy = _AXES[self._turns]
        view = View(-xx, -xy, yx, yy) if self._mirrored else View(xx, xy, yx, yy)
        paper = view.box(*page.get_bbox())
        self.view, self._height = view._replace(top=paper.top), paper.bottom - paper.top

    def __len__(self) -> int:
        return len(self._tokens)

    def page(self) -> Page:
        page, by_font = Page([], self._height, mirrored=self._mirrored), defaultdict[int, list[Word]](list)
        characters, raw, was_turned = self._characters, self._raw, False
        for start, end in self._tokens:
            style = self._styles.get(first := calls.object_of(raw, start)) or self._style(start)
            if style.turns != self._turns:
                self._add_turned(page.turned, start, end, style, goes_on=was_turned)
                was_turned = True
                continue
            was_turned = False
            word = None
            if not self._has_backward and (end - start == 1 or first == calls.object_of(raw, end - 1)):
                word = self._word(start, end, style)
            if word and word.right - word.left < (0.66 * (end - start) + 0.5) * word.size:
                parts = [(word, style)]
            else:
                parts = list(self._parts(start, end))
            parts[0][0].spaced = characters[start - 1 : start] == " " and not self._has_backward
            for word, style in parts:
                if not word.text.isascii() or not word.text.isprintable():
                    word.text = clean(word.text)
                if style.font in self._pictures and len(word.text) == 1 and unicodedata.category(word.text) != "So":
                    word.text = "•"
                if word.text:
                    word.number = len(page.words)
                    page.words.append(word)
                    by_font[style.font].append(word)
        for words in by_font.values():
            if not words[0].font.monospace and _have_one_pitch(words):
                font = words[0].font._replace(monospace=True)
                for word in words:
                    word.font = font
        _raise_initials(page.words)
        return page

    def _read(self) -> str:
        """One character for each that PDFium counts, so that both have the same index."""
        count = max(self._owner.count_chars(), 0)
        buffer = (ctypes.c_ushort * (2 * count + 2))()
        if count and pdfium.FPDFText_GetText(self._raw, 0, count, buffer) == count + 1:
            text = bytes(buffer)[: 2 * count].decode("utf-16-le", "surrogatepass")
            return text if len(text) == count else "".join(map(chr, buffer[:count]))
        return "".join(chr(min(pdfium.FPDFText_GetUnicode(self._raw, at), 0x10FFFF)) for at in range(count))

    def _word(self, start: int, end: int, style: _Style) -> Word:
        xx, xy, yx, yy, top = self.view
        calls.origin_of(self._raw, start, self._to_x, self._to_y)
        calls.box_of(self._raw, end - 1, self._to_rect)
        x, y, rect = self._x.value, self._y.value, self._rect
        left = xx * x + xy * y
        if self._mirrored:
            left, right = min(xx * rect.left + xy * rect.top, xx * rect.right + xy * rect.bottom), left
        elif self._turns:
            right = max(xx * rect.left + xy * rect.top, xx * rect.right + xy * rect.bottom)
        else:
            right = rect.right
        text, font = self._characters[start:end], self._fonts[style.font]
        return Word(text, left, max(left, right), yx * x + yy * y - top, style.size, font, 0, False, style.level)

    def _parts(self, start: int, end: int) -> Iterator[tuple[Word, _Style]]:
        """A token in which the font, the line or the direction changes, or which has a gap."""
        style = self._style(start)
        letters = [self._word(start, start + 1, style)]
        left, right = letters[0].left, letters[0].right
        for at in range(start + 1, end):
            letter, first = self._word(at, at + 1, own := self._style(at)), letters[0]
            if unicodedata.category(letter.text) in ("Mn", "Cs", "Cc", "Cn") or letters[-1].text in _COMBINING:
                letters[-1].text += letter.text
            elif (
                own == style
                and max(letter.left - right, left - letter.right) < 0.25 * first.size
                and abs(letter.base - first.base) < 0.2 * first.size
                and not (self._has_backward and _direction(letter.text) != _direction(first.text[0]))
            ):
                letters.append(letter)
            else:
                yield self._spelt(letters, left, right), style
                letters, style, left, right = [letter], own, letter.left, letter.right
            left, right = min(left, letter.left), max(right, letter.right)
        yield self._spelt(letters, left, right), style

    def _spelt(self, letters: list[Word], left: float, right: float) -> Word:
        """PDFium's order of right-to-left letters depends on what wrote the file, but their places do not."""
        word = letters[0]
        if self._has_backward and _direction(word.text[0]) < 0:
            way = 1 if self._mirrored else -1
            if way * letters[-1].left >= way * word.left:  # it has turned the word round, and each ligature with it
                letters.reverse()
            letters.sort(key=lambda letter: way * round(letter.left + letter.right, 1))
        word.text, word.left, word.right = "".join([letter.text for letter in letters]), left, right
        return word

    def _add_turned(self, turned: list[Word], start: int, end: int, style: _Style, *, goes_on: bool) -> None:
        """A phrase stands where it begins."""
        text = clean(self._characters[start:end])
        if goes_on and self._characters[start - 1] == " ":
            turned[-1].text += f" {text}"
            return
        calls.box_of(self._raw, start, self._to_rect)
        box = self.view.box(self._rect.left, self._rect.top, self._rect.right, self._rect.bottom)
        base = (box.top + box.bottom) / 2 + 0.3 * style.size
        turned.append(Word(text, box.left, box.right, base, style.size, Font(), start, spaced=True))

    def _style(self, index: int) -> _Style:
        if style := self._styles.get(address := calls.object_of(self._raw, index)):
            return style
        calls.matrix_of(self._raw, index, self._matrix)
        a, b, c, d = self._matrix[:4]
        size, item = calls.size_of(self._raw, index), ctypes.c_void_p(address)
        angle = math.atan2(b, a) + (math.pi if size < 0 else 0)
        size = abs(size * (a * d - b * c)) / (math.hypot(a, b) or 1)
        if (font := calls.font_of(item) or 0) not in self._fonts:
            self._add_font(font)
        level = self._levels.get(calls.content_id_of(item), 0) if self._levels else 0
        size = self._height_at(index) if size < 2 else size
        style = self._styles[address] = _Style(round(size, 1), round(angle / (math.pi / 2)) % 4, font, level)
        return style

    def _add_font(self, address: int) -> None:
        handle, buffer = ctypes.cast(address, pdfium.FPDF_FONT), ctypes.create_string_buffer(256)
        pdfium.FPDFFont_GetBaseFontName(handle, buffer, len(buffer))
        name = buffer.value.decode(errors="replace")
        self._fonts[address] = _font(name, max(pdfium.FPDFFont_GetFlags(handle), 0))
        if _PICTURES.search(name):
            self._pictures.add(address)

    def _height_at(self, index: int) -> float:
        """For a Type 3 font, whose size says nothing of how large its letters are."""
        calls.box_of(self._raw, index, self._to_rect)
        return max(1.0, float(self._rect.top - self._rect.bottom))


def clean(text: str, keep: str = "") -> str:
    """With plain letters for ligatures and Arabic forms. A hyphen that ends a line is one like any other."""

    def plain(odd: re.Match[str]) -> str:
        letter = odd[0]
        if letter in "\x02\ufffe\xad":
            return "-" if odd.end() == len(text) else ""
        if "\ue000" <= letter <= "\uf8ff":
            return "•" if len(text) == 1 else letter  # a bullet from a symbol font
        if "\ufb00" <= letter < "\ufeff":
            return unicodedata.normalize("NFKC", letter)
        return letter if letter in keep or letter in "\u200c\u200d" else ""

    def accented(pair: re.Match[str]) -> str:
        return unicodedata.normalize("NFC", pair[2].replace("ı", "i") + _COMBINING[pair[1]])

    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # joins pairs of surrogates
    return _ACCENTED.sub(accented, _ODD.sub(plain, text))


def _direction(letter: str) -> int:
    return -1 if RIGHT_TO_LEFT.match(letter) else int(letter.isalnum())


@functools.lru_cache(maxsize=1024)
def _font(name: str, flags: int) -> Font:
    return Font(
        bool(_BOLD.search(name) or flags & _FORCE_BOLD), bool(_ITALIC.search(name)), bool(_MONOSPACE.search(name))
    )


def _have_one_pitch(words: list[Word]) -> bool:
    """Many fonts have names that say nothing."""
    sample = {
        word.text: word for word in words[:60] if len(word.text) > 2 and word.text.isascii() and word.text.isalpha()
    }
    pitches = [(word.right - word.left) / len(word.text) / word.size for word in sample.values()]
    return len(pitches) > 4 and max(pitches) < 1.02 * min(pitches)


def _raise_initials(words: list[Word]) -> None:
    """A drop capital stands on a later line than the rest of its word."""
    for at, word in enumerate(words[:-1]):
        if len(word.text) == 1 and word.size > 2 * (rest := words[at + 1]).size and word.text.isupper():
            drop = word.base - rest.base
            if rest.size < drop < word.size and abs(rest.left - word.right) < rest.size:
                words[at] = replace(word, base=rest.base, size=rest.size, right=rest.left, font=rest.font)
                rest.spaced = False
