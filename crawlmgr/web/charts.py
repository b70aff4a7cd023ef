"""Stacked bar charts, laid out here and drawn as SVG by `parts/chart.html`. Lengths are percentages."""

import math
from dataclasses import dataclass
from typing import NamedTuple

GAP = 0.22  # of a bar's place


@dataclass(frozen=True)
class Bar:
    label: str
    parts: dict[str, int]  # by the name of a colour in parts.css, from the bottom up
    tip: str
    link: str = ""


class Segment(NamedTuple):
    colour: str
    y: float
    height: float


class Column(NamedTuple):
    bar: Bar
    x: float
    width: float
    segments: list[Segment]


class Chart:
    def __init__(self, bars: list[Bar], places: int = 0) -> None:
        """With more places than bars, the first few bars do not grow to fill the chart."""
        self.bars = bars
        self.is_full = len(bars) >= places
        self.top = _round_up(max((sum(bar.parts.values()) for bar in bars), default=0))
        self.middle = self.top // 2
        place = 100 / max(places, len(bars), 1)
        self.columns = [
            Column(bar, round(place * (index + GAP / 2), 3), round(place * (1 - GAP), 3), self._stack(bar))
            for index, bar in enumerate(bars)
        ]

    def _stack(self, bar: Bar) -> list[Segment]:
        segments, y = [], 100.0
        for colour, value in bar.parts.items():
            if value:
                y -= (height := 100 * value / self.top)
                segments.append(Segment(colour, round(y, 3), round(height, 3)))
        return segments


def _round_up(value: int) -> int:
    """To a round number whose half is round too."""
    power = 10 ** int(math.log10(max(value, 1)))
    return next(top for step in (1.2, 1.6, 2, 3, 4, 6, 8, 10) if (top := int(step * power)) >= value and top % 2 == 0)
