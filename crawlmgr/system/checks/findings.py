"""What a check is, and what it finds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from crawlmgr.servers import deadlines, passwords

DATABASE_ADVICE = "Check the database's load and log."  # for a check that only reads the database


class State(StrEnum):
    OK = "ok"
    WARNING = "warning"  # crawling goes on
    DOWN = "down"
    UNKNOWN = "unknown"  # because something else is down


@dataclass(frozen=True)
class Finding:
    component: str
    state: State
    detail: str
    advice: str = ""


@dataclass(frozen=True)
class Check:
    """If `look` raises or hangs, the component is down and `advice` applies."""

    component: str
    look: Callable[[], Iterable[Finding]]
    advice: str
    needs: frozenset[str] = frozenset()  # components without which nothing can be said of this one
    is_vital: bool = True  # if not, that is only a warning

    def findings(self) -> list[Finding]:
        return list(self.look())


def examine(checks: Sequence[Check], seconds: float) -> list[Finding]:
    findings = []
    for check, answer in zip(checks, deadlines.call_all([check.findings for check in checks], seconds), strict=True):
        try:
            findings += answer()
        except Exception as error:  # each client has exceptions of its own
            state = State.DOWN if check.is_vital else State.WARNING
            findings.append(Finding(check.component, state, passwords.describe(error), check.advice))
    return findings
