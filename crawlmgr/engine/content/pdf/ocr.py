"""Pages without a text layer, read by Tesseract."""

from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from crawlmgr.engine.content.pdf.layout import RIGHT_TO_LEFT, Font, Page, Word
from crawlmgr.engine.documents import Ocr
from crawlmgr.engine.runtime import sandbox, tesseract
from crawlmgr.engine.runtime.tesseract import Unavailable

DPI = 300
MAX_PIXELS = 20_000_000  # a larger page is rendered more coarsely
_FEWEST_WORDS = 10  # a scan may have a stamp or a page number as text
_LINES = ("ocr_line", "ocr_header", "ocr_caption", "ocr_textfloat")


def is_scan(page: Page, source: Any) -> bool:
    """Pictures cover most of it, or its letters are drawn as curves."""
    if len(page.words) + len(page.turned) >= _FEWEST_WORDS:
        return False
    width, height = source.get_size()
    covered = sum((box.right - box.left) * (box.bottom - box.top) for box in page.drawing.images)
    return bool(
        covered > (0.5 if page.words else 0.2) * width * height or (len(page.drawing.shapes) > 200 and not page.words)
    )


@dataclass
class Scans:
    """Those of one file."""

    settings: Ocr | None
    site_language: str
    done: int = 0
    unread: int = 0
    obstacle: str = ""  # why, if OCR was asked for

    @property
    def note(self) -> str:
        parts = [f"{_pages(self.done)} read by OCR"] if self.done else []
        if self.unread:
            parts.append(f"{_pages(self.unread)} left out, for want of OCR" + (self.obstacle and f": {self.obstacle}"))
        return "; ".join(parts)

    def read(self, source: Any) -> Page | None:
        if self.settings:
            try:
                if self.done + self.unread >= self.settings.pages:
                    raise Unavailable(f"past its limit of {_pages(self.settings.pages)}")
                languages = self.settings.languages or tesseract.for_site(self.site_language)
                page = _recognise(source, replace(self.settings, languages=languages))
            except Unavailable as error:
                self.obstacle = self.obstacle or str(error)
            else:
                self.done += 1
                return page
        self.unread += 1
        return None


def _pages(count: int) -> str:
    return f"{count:,} page{'' if count == 1 else 's'}"


def _recognise(source: Any, settings: Ocr, rotation: int = 0) -> Page:
    from lxml import etree

    width, height = source.get_size()
    scale = min(DPI / 72, (MAX_PIXELS / (width * height)) ** 0.5)
    bitmap = source.render(scale=scale, rotation=rotation, grayscale=True)
    image = f"P5 {bitmap.width} {bitmap.height} 255\n".encode() + bitmap.to_numpy().tobytes()
    sandbox.progress(settings.page_seconds)
    hocr = tesseract.read(image, round(scale * 72), settings.languages, settings.page_seconds)
    lines = [
        one
        for one in etree.fromstring(hocr, etree.XMLParser(resolve_entities=False)).iter("{*}span")
        if one.get("class") in _LINES
    ]
    angle = median([_properties(line).get("textangle", [0])[0] for line in lines] or [0])
    if angle in (90, 180, 270) and not rotation:  # it went through the scanner sideways
        return _recognise(source, settings, int(angle))
    return _page(lines, scale, bitmap.height / scale)


def _properties(element: Any) -> dict[str, list[float]]:
    parts = (part.split() for part in element.get("title", "").split(";"))
    return {part[0]: list(map(float, part[1:])) for part in parts if part}


def _page(lines: list[Any], scale: float, height: float) -> Page:
    """A scan is never quite straight, nor are its letters of quite one size, so both are evened out."""
    about = [_properties(line) for line in lines]
    slope = median([one.get("baseline", [0])[0] for one in about] or [0])
    usual = median([one.get("x_size", [0])[0] for one in about] or [0])
    words: list[Word] = []
    for line, own in zip(lines, about, strict=True):
        left, top, _, bottom = own["bbox"]
        base = bottom + own.get("baseline", [0, 0])[1] - slope * left
        size = own.get("x_size", [bottom - top])[0]
        size = round((usual if 0.75 * usual < size < 1.25 * usual else size) * 1.08 / scale, 1) or 1
        for word in line:
            if text := "".join(word.itertext()).strip():
                x0, _, x1, _ = (x + slope * base for x in _properties(word)["bbox"])
                words.append(Word(text, x0 / scale, x1 / scale, base / scale, size, Font(), len(words), spaced=True))
    mirrored = 2 * sum(bool(RIGHT_TO_LEFT.search(word.text)) for word in words) > len(words)
    for word in words if mirrored else ():
        word.left, word.right = -word.right, -word.left
    return Page(words, height, mirrored=mirrored)
