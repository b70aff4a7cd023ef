"""A plan as SQL for DuckDB. What a user typed goes in only as a parameter."""

from datetime import datetime

from analytics.columns import VALUES, Kind, value_key
from analytics.queries.plans import COUNT, Plan, Slot
from analytics.queries.values import CONTAINS, DATE_PATTERN, PRESENT, Condition, Test, Value

_MEASURES = {"sum": "coalesce(fsum({}), 0)", "avg": "favg({})", "min": "min({})", "max": "max({})"}


def translate(plan: Plan) -> tuple[str, list[str | float]]:
    parameters: list[str | float] = []
    conditions = [_condition(condition, parameters) for condition in plan.conditions]
    slots = plan.slots
    sql = f"SELECT {', '.join(f'{_slot(slot)} AS c{at}' for at, slot in enumerate(slots))} FROM staged"
    sql += f" WHERE {' AND '.join(conditions or ['true'])}"
    if plan.aggregates:
        sql += " GROUP BY ALL"
    order = (f"c{slots.index(slot)} {'DESC' if descending else 'ASC'} NULLS LAST" for slot, descending in plan.order)
    return f"{sql} ORDER BY {', '.join(order)} LIMIT {plan.limit + 1}", parameters


def _slot(slot: Slot) -> str:
    if slot.measure == COUNT or slot.value is None:
        return "count(*)"
    return _MEASURES.get(slot.measure, "{}").format(_value(slot.value))


def _value(value: Value) -> str:
    sql = value.field  # one of `COLUMNS`
    if value.is_own:
        path = f"'$.{value_key(value.field)}'"
        text, is_text = f"json_extract_string({VALUES}, {path})", f"json_type({VALUES}, {path}) = 'VARCHAR'"
        sql = f"if({is_text}, {text}, NULL)" if value.kind is Kind.TEXT else f"if({is_text}, NULL, {text})::DOUBLE"
    if value.period:
        if value.kind is Kind.TEXT:
            sql = f"try_strptime(regexp_extract({sql}, '{DATE_PATTERN}'), '%Y-%m-%d')"
        return f"strftime({sql}, '{value.period}')"
    step = f"'{value.step!r}'::DOUBLE"
    return f"floor({sql} / {step}) * {step}" if value.step else sql


def _condition(condition: Condition, parameters: list[str | float]) -> str:
    tests = " OR ".join(_test(test, parameters) for test in condition.any_of)
    return f"{'NOT ' * condition.negated}coalesce({tests}, false)"


def _test(test: Test, parameters: list[str | float]) -> str:
    value = _value(test.value)
    if test.operator == PRESENT or test.operand is None:
        return f"{value} IS NOT NULL"
    parameters.append(test.operand.isoformat() if isinstance(test.operand, datetime) else test.operand)
    if test.operator == CONTAINS:
        return f"regexp_matches({value}, ?, 'i')"
    return f"{value} {test.operator} ?{'::TIMESTAMP' * isinstance(test.operand, datetime)}"
