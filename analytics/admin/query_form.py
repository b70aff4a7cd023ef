"""The query tool's form. Its rows of menus stand for the terms of a basic query, so nobody has to write one."""

from itertools import zip_longest
from typing import Any

from django.http import QueryDict

from analytics.columns import COLUMNS
from analytics.queries import plans, scope, values
from analytics.queries.query import Among, Backend, Query
from crawlmgr.errors import Refused

MODES = {"basic": "Basic", "sql": "SQL", "pipeline": "Pipeline"}
SIGNS = {"=": "is", "!=": "is not", "~": "contains", "!~": "lacks", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}
EXAMPLES = {
    "sql": "SELECT language, count(*) AS records\nFROM records\nGROUP BY language\nORDER BY records DESC",
    "pipeline": '[\n  {"$match": {"words": {"$gte": 100}}},\n  {"$sortByCount": "$language"}\n]',
}


def mode_of(query: Query) -> str:
    return "sql" if query.sql else "pipeline" if query.pipeline else "basic"


def read(data: QueryDict) -> tuple[Query, Refused | None]:
    """With a fault, also as much of the query as could be read, so that the form can show it again."""
    runs, limit = _listed(data, "runs"), data.get("limit", "").strip()
    all_runs = [run.lower() for run in runs] == ["all"]
    faults = [f"{run!r} is not a run's number; leave it empty, or write all" for run in runs if not _is_number(run)]
    faults = ([] if all_runs else faults) + ([] if _is_number(limit or "1") else ["the limit must be a number"])
    query = Query(
        sites=_listed(data, "sites"),
        tags=_listed(data, "tags"),
        runs=[int(run) for run in runs if _is_number(run)],
        all_runs=all_runs,
        where=[
            f"{field} {sign} {value}".strip() for field, sign, value in _rows(data, "field", "sign", "value") if field
        ],
        search=data.get("search", "").strip(),
        group_by=[f"{field}:{by}" if by else field for field, by in _rows(data, "group", "by") if field],
        measures=[name if name == plans.COUNT else f"{name}:{of}" for name, of in _rows(data, "measure", "of") if name],
        show=_listed(data, "show"),
        order=data.get("order", "").strip(),
        sql=data.get("sql", "").strip(),
        pipeline=data.get("pipeline", "").strip(),
        limit=int(limit) if _is_number(limit) else None,
        backend=data.get("backend", ""),
        among=data.get("among", ""),
    )
    return query, Refused(faults[0]) if faults else None


def context(query: Query, mode: str) -> dict[str, Any]:
    """Each list of rows ends in an empty one, to be filled in."""
    conditions = (values.CONDITION.fullmatch(text.strip()) for text in query.where)
    return {
        "query": query,
        "mode": mode,
        "code": getattr(query, mode, "") or EXAMPLES.get(mode, ""),
        "limit": "" if query.limit is None else query.limit,
        "among": scope.settled(query).among or Among.ALL,
        "runs": "all" if query.all_runs else ", ".join(map(str, query.runs)),
        "conditions": [*(match.groups() for match in conditions if match), ("", "=", "")],
        "groups": [term.partition(":")[::2] for term in [*query.group_by, ""]],
        "measures": [term.partition(":")[::2] for term in [*query.measures, ""]],
        "choices": {
            "signs": SIGNS,
            "fields": [*COLUMNS, "fields."],
            "steps": [*values.PERIODS, "10", "100", "1000"],
            "measures": [plans.COUNT, *plans.MEASURES],
            "backends": list(Backend),
        },
    }


def as_typed(data: QueryDict) -> dict[str, Any]:
    """For the context, in place of what the query has made of it: half a row, or a mistake, is shown again."""
    if "limit" not in data:  # a link, and not the form
        return {}
    conditions = [row for row in _rows(data, "field", "sign", "value") if row[0] or row[2]]
    return {
        "runs": data.get("runs", ""),
        "limit": data["limit"],
        "conditions": [*conditions, ("", "=", "")],
        "groups": [*filter(any, _rows(data, "group", "by")), ("", "")],
        "measures": [*filter(any, _rows(data, "measure", "of")), ("", "")],
    }


def _listed(data: QueryDict, name: str) -> list[str]:
    return [item.strip() for item in data.get(name, "").split(",") if item.strip()]


def _rows(data: QueryDict, *names: str) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in zip_longest(*map(data.getlist, names), fillvalue="")]


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) <= 18
