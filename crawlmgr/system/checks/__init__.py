"""The health of each component, for `doctor`, `/readyz` and `/metrics`."""

from crawlmgr.system.checks import configuration, mongo, rendering, secrets, servers, standby, work
from crawlmgr.system.checks.findings import Finding, State, examine

__all__ = ["Finding", "State", "everything", "readiness"]

READY_SECONDS = 5
DOCTOR_SECONDS = 10  # enough to pass over two dead servers in DATABASE_URL


def readiness() -> list[Finding]:
    return examine(servers.CHECKS, READY_SECONDS)


def everything() -> list[Finding]:
    findings = examine([*servers.CHECKS, *standby.CHECKS, *mongo.CHECKS, *configuration.CHECKS], DOCTOR_SECONDS)
    down = {finding.component for finding in findings if finding.state is State.DOWN}
    possible, unknown = [], []
    for check in (*work.CHECKS, *secrets.CHECKS, *rendering.CHECKS):
        if missing := down & check.needs:
            unknown.append(Finding(check.component, State.UNKNOWN, f"needs the {' and '.join(sorted(missing))}"))
        else:
            possible.append(check)
    return findings + examine(possible, DOCTOR_SECONDS) + unknown
