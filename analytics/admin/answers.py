"""A result as a table and a chart, or as a CSV file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from analytics.queries.results import Cell, Result, shown
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.web import charts, views
from crawlmgr.web.downloads import attachment

MAX_ROWS = 500  # on a page; the CSV file has all
MAX_CELL = 300  # characters
MAX_BARS = 25  # with a label each; more are drawn as columns


@dataclass
class Answer:
    result: Result
    charted: str = ""  # a column's name

    @cached_property
    def header(self) -> list[tuple[str, bool]]:
        """Each column, and whether it holds numbers."""
        return [(name, self.result.is_numeric(at)) for at, name in enumerate(self.result.columns)]

    @cached_property
    def rows(self) -> list[list[tuple[str, bool]]]:
        return [
            [(_text(cell), numeric) for cell, (_, numeric) in zip(row, self.header, strict=True)]
            for row in self.result.rows[:MAX_ROWS]
        ]

    @cached_property
    def measure(self) -> int | None:
        """What the chart shows: the chosen column, or the count, or the first with numbers."""
        name = next((name for name in (self.charted, "count", *self.measures) if name in self.measures), None)
        return None if name is None else self.measures[name]

    @cached_property
    def measures(self) -> dict[str, int]:
        """The columns of numbers after the labels, with their places."""
        return {name: at for at, (name, numeric) in enumerate(self.header) if at and numeric and len(self.rows) > 1}

    @cached_property
    def labels(self) -> int:
        """How many columns name a bar. Numbers before the count are groups."""
        return min(self.measure or 0, self.measures.get("count") or min(self.measures.values(), default=0))

    @property
    def chart_title(self) -> str:
        return f"{self.result.columns[self.measure or 0]} by {', '.join(self.result.columns[: self.labels])}"

    @cached_property
    def bars(self) -> list[charts.Bar]:
        at = self.measure or 0
        bars = []
        for row in self.result.rows[:MAX_ROWS]:
            label, value = " · ".join(map(_text, row[: self.labels])), row[at]
            height: Any = max(value, 0) if isinstance(value, int | float) else 0
            bars.append(charts.Bar(label, {"accent": height}, f"{label}: {_text(value)}"))
        return bars

    @property
    def top(self) -> float:
        return max(bar.parts["accent"] for bar in self.bars)

    @property
    def column_chart(self) -> charts.Chart | None:
        return charts.Chart(self.bars) if len(self.bars) > MAX_BARS and self.top >= 1 else None

    @property
    def labelled_bars(self) -> list[tuple[charts.Bar, str]]:
        """Each with its value, as the table shows it."""
        return [(bar, row[self.measure or 0][0]) for bar, row in zip(self.bars[:MAX_BARS], self.rows, strict=False)]


def limit(request: HttpRequest, asked: int | None = None) -> int | None:
    """A CSV file gets all the rows that a query may give, unless fewer were asked for."""
    return settings.QUERY_ROWS if asked is None and "csv" in (request.POST or request.GET) else asked


def respond(
    request: HttpRequest, template: str, title: str, ask: Callable[[], Result] | None, **context: Any
) -> HttpResponseBase:
    """A refusal is shown beside the form, which keeps what was typed."""
    try:
        if ask is not None:
            result = ask()
            if "csv" in (request.POST or request.GET):
                name = f"{template}-first-{len(result.rows)}-rows" if result.truncated else template
                return attachment(f"{name}.csv", [content := result.as_csv()], len(content))
            context["answer"] = Answer(result, (request.POST or request.GET).get("chart", ""))
    except (Refused, Unavailable) as error:
        context["error"] = views.sentence(error)
    return views.show(request, f"analytics/{template}", title, **context)


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.2f}" if abs(cell) >= 1 else f"{cell:.4g}"
    text = f"{cell:,}" if type(cell) is int else shown(cell)
    return f"{text[:MAX_CELL]}…" if len(text) > MAX_CELL else text or "–"
