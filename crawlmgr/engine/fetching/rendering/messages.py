"""What a browser's process and its parent say to each other."""

from dataclasses import dataclass

IDLE_SECONDS = 60  # after which a browser ends itself


@dataclass(frozen=True)
class ToRender:
    url: str
    html: str
    user_agent: str
    most_bytes: int


@dataclass(frozen=True)
class Needed:
    """The parent answers with a `Reply`, or with None to refuse."""

    url: str
    method: str
    headers: dict[str, str]
    body: bytes | None
    is_script: bool


@dataclass(frozen=True)
class Shown:
    html: str = ""
    moved_to: str = ""
