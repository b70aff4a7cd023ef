"""A query as people write it. The command, the API, the admin and saved queries all use this form."""

import re
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from analytics.queries.limits import MAX_LENGTH
from crawlmgr.errors import Refused


class Backend(StrEnum):
    MONGODB = "mongodb"
    DUCKDB = "duckdb"


class Among(StrEnum):
    ALL = "all"
    ANALYTICS = "analytics"


@dataclass(frozen=True)
class Query:
    # Which records it is about
    sites: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)
    all_runs: bool = False
    # A basic query
    where: list[str] = field(default_factory=list)
    search: str = ""
    group_by: list[str] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)
    show: list[str] = field(default_factory=list)
    order: str = ""
    # Or an advanced one
    sql: str = ""
    pipeline: str = ""  # JSON

    limit: int | None = None
    backend: str = ""  # by default MongoDB, if it holds all that the query is about
    among: str = ""  # where no site, tag or run is named; by default, those with analytics, or all if none has it

    def check(self) -> None:
        basic = any([self.where, self.search, self.group_by, self.measures, self.show, self.order])
        if sum(map(bool, [basic, self.sql, self.pipeline])) > 1:
            raise Refused("a query is either basic, or SQL, or a pipeline; these cannot be mixed")
        if self.backend not in ("", *Backend):
            raise Refused(f"the back end must be {' or '.join(Backend)}, not {self.backend!r}")
        if self.among not in ("", *Among):
            raise Refused(f"the sites are chosen among {' or '.join(Among)}, not {self.among!r}")
        if (self.sql and self.backend == Backend.MONGODB) or (self.pipeline and self.backend == Backend.DUCKDB):
            raise Refused("SQL runs only on DuckDB, and a pipeline only on MongoDB")
        texts = [*self.where, self.search, *self.group_by, *self.measures, *self.show, self.order]
        written = "".join([*texts, self.sql, self.pipeline])
        if len(written) > MAX_LENGTH:
            raise Refused(f"the query is longer than {MAX_LENGTH:,} characters")
        if re.search("[\0\ud800-\udfff]", "".join([written, *self.sites, *self.tags])):
            raise Refused("the query holds a character that is not valid text")

    @property
    def names_its_sites(self) -> bool:
        return bool(self.sites or self.tags or self.runs)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or (name == "limit" and value == 0)}
