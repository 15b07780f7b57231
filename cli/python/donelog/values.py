"""What goes to a store, and what comes back."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, TypedDict, TypeVar

from .errors import Invalid

Json = dict[str, Any]
Words = str | Sequence[str]
T = TypeVar("T", "Receipt", "Record", "Finished", "Ending", "Task")


class Alternative(TypedDict, total=False):
    """One way to match a query. A record must pass each member that is given."""
    stream: str
    stream_prefix: str
    types: Sequence[str]
    tags: Sequence[str]


@dataclass(frozen=True)
class Event:
    """It gets its id when it is made, so appending the same object again stores nothing new."""
    type: str
    stream: str
    data: Any = None
    tags: Words = ()
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    source: str = "python"
    time: datetime | None = None
    attributes: Mapping[str, str | int | bool] = field(default_factory=dict)  # Such as `correlationid`.

    def as_cloudevent(self) -> Json:
        tags = listed(self.tags)
        if any(tag.split() != [tag] for tag in tags):
            raise Invalid("a tag is one word, with no white space")
        return given(**{**self.attributes, "specversion": "1.0", "id": self.id, "source": self.source, "type": self.type,
                        "subject": self.stream, "time": self.time, "tags": " ".join(tags) or self.attributes.get("tags"),
                        "data": self.data})


@dataclass(frozen=True)
class Receipt:
    position: int
    version: int
    duplicate: bool


@dataclass(frozen=True)
class Record:
    position: int
    stream: str
    version: int
    recorded: str
    event: Json  # The CloudEvent.

    @property
    def type(self) -> str:
        return str(self.event["type"])

    @property
    def data(self) -> Any:
        return self.event.get("data")

    @property
    def tags(self) -> list[str]:
        return str(self.event.get("tags", "")).split()


@dataclass(frozen=True)
class Finished:
    task: str
    attempt: int
    state: str
    position: int
    duplicate: bool


@dataclass(frozen=True)
class Ending:
    """One that nobody has acknowledged, or an alert."""
    position: int
    attempt: int
    state: str
    reason: str
    report: str | None
    alert: str | None
    data: Any


@dataclass(frozen=True)
class Task:
    task: str
    attempt: int
    state: str
    reason: str
    position: int
    pickup: str
    team: str
    open: list[Ending]
    details: Json  # All that `donelog status --json` prints.


def value_of(kind: type[T], answer: Json) -> T:
    """Passes over members that a newer store has added."""
    if kind is Task:
        answer = {**answer, "open": [value_of(Ending, each) for each in answer["open"]], "details": answer}
    members: Json = {each.name: answer.get(each.name) for each in fields(kind)}
    return kind(**members)


def listed(words: Words) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def given(**members: Any) -> Json:
    """Those that are not None, with times and durations as donelog spells them."""
    def spelled(value: Any) -> Any:
        if isinstance(value, datetime):
            return value.astimezone().isoformat()
        return f"{round(value.total_seconds() * 1000)}ms" if isinstance(value, timedelta) else value

    return {name: spelled(value) for name, value in members.items() if value is not None}
