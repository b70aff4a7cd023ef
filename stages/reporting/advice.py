"""A reason's advice names command flags. In the admin and the API it names the site's options instead."""

import re

from crawlmgr.engine.outcomes import Reason
from sites.options import OPTIONS

_WORDINGS = {
    "rerun --stage fetch --failed-only": "“Retry failed” on the fetch stage",
    "use --no-detect-traps": "switch “detect traps” off",
    "use --no-detect-false-pages": "switch “detect false pages” off",
    "--scope host": "the whole host as the scope",
    **{option.flag.split()[0]: f"“{option.field.verbose_name}”" for option in OPTIONS if option.flag},
}
_FLAG = re.compile("|".join(map(re.escape, sorted(_WORDINGS, key=len, reverse=True))))


def reworded(text: str) -> str:
    return _FLAG.sub(lambda flag: _WORDINGS[flag[0]], text)


def on(reason: str) -> str:
    return reworded(Reason(reason).advice) if reason else ""
