"""A plan as an aggregation pipeline for MongoDB. What a user typed goes in only as a literal."""

from typing import Any

from analytics.columns import VALUES, Kind, value_key
from analytics.mongo.connection import Document
from analytics.queries.plans import Plan, Slot
from analytics.queries.values import CONTAINS, DATE_PATTERN, PRESENT, Condition, Test, Value

_COMPARISONS = {"=": "$eq", "<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte"}


def translate(plan: Plan) -> list[Document]:
    """Its documents hold the plan's slots as `c0`, `c1` and so on."""
    names = {slot: f"c{at}" for at, slot in enumerate(plan.slots)}
    stages: list[Document] = [{"$match": {"$expr": {"$and": [_condition(each) for each in plan.conditions]}}}]
    plain = {name: _value(slot.value) for slot, name in names.items() if slot.value and not slot.measure}
    if plan.aggregates:
        measures = {name: _measure(slot) for slot, name in names.items() if slot.measure}
        stages.append({"$group": {"_id": plain or None} | measures})
        plain = {name: f"$_id.{name}" for name in plain} | dict.fromkeys(measures, 1)
    # MongoDB sorts null before everything.
    nulls = {f"no_{names[slot]}": {"$eq": [f"${names[slot]}", None]} for slot, _ in plan.order}
    order: dict[str, int] = {}
    for slot, descending in plan.order:
        order |= {f"no_{names[slot]}": 1, names[slot]: -1 if descending else 1}
    return [*stages, {"$project": {"_id": 0} | plain}, {"$set": nulls}, {"$sort": order}]


def _measure(slot: Slot) -> Document:
    return {f"${slot.measure}": _value(slot.value)} if slot.value else {"$sum": 1}


def _value(value: Value) -> Any:
    expression: Any = {"$ifNull": [f"${value.field}", None]}
    if value.is_own:
        path = f"${VALUES}.{value_key(value.field)}"
        wanted = "string" if value.kind is Kind.TEXT else "double"
        expression = {"$cond": [{"$eq": [{"$type": path}, wanted]}, path, None]}
    if value.period:
        if value.kind is Kind.TEXT:
            found = {"$regexFind": {"input": expression, "regex": DATE_PATTERN}}
            written = {"$getField": {"field": "match", "input": found}}
            expression = {"$dateFromString": {"dateString": written, "format": "%Y-%m-%d", "onError": None}}
        return {"$dateToString": {"date": expression, "format": value.period}}
    if value.step:
        return {"$multiply": [{"$floor": {"$divide": [expression, value.step]}}, value.step]}
    return expression


def _condition(condition: Condition) -> Document:
    any_of = {"$or": [_test(test) for test in condition.any_of]}
    return {"$not": [any_of]} if condition.negated else any_of


def _test(test: Test) -> Document:
    value, operand = _value(test.value), {"$literal": test.operand}
    present = {"$ne": [value, None]}
    if test.operator == PRESENT:
        return present
    if test.operator == CONTAINS:
        return {"$regexMatch": {"input": value, "regex": operand, "options": "i"}}
    return {"$and": [present, {_COMPARISONS[test.operator]: [value, operand]}]}
