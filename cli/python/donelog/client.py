import json
import os
import uuid
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from .cursor import Cursor
from .errors import Invalid
from .link import Link, target_of
from .places import Folder, Place, Server
from .reading import Reading, follow
from .values import Alternative, Event, Finished, Json, Receipt, Record, Task, Words, given, listed, value_of

FilePath = str | os.PathLike[str]
Query = Sequence[Alternative]


def connect(store: FilePath | None = None, *, url: str | None = None, token_file: FilePath | None = None,
            ca_file: FilePath | None = None, patience: float = 30) -> "Client":
    """A client of the store in a folder, or of the server at `url`. With neither, it finds one as `donelog` does.

    It connects at the first call. A call gives up once the store has been out of reach for `patience` seconds.
    """
    if store is not None and url is not None:
        raise Invalid("give a store or a URL, but not both")
    if store == "" or url == "":
        raise Invalid("the store's path or URL is empty")
    if store is not None and os.fspath(store).lower().startswith(("http:", "https:", "unix:")):
        raise Invalid("a URL is no folder", "Give it as url=.")
    url = url or os.environ.get("DONELOG_URL")
    if (token_file or ca_file) and (store is not None or not url):
        raise Invalid("token_file and ca_file are for a server", "Give url=, or set DONELOG_URL.")
    place: Place
    if store is None and url:
        place = Server(url, os.fspath(token_file) if token_file else os.environ.get("DONELOG_TOKEN_FILE"),
                       os.fspath(ca_file) if ca_file else os.environ.get("DONELOG_CA_FILE") or None)
    else:
        place = Folder(_default_store() if store is None else Path(store))
    return Client(Link(place, patience))


def _default_store() -> Path:
    if named := os.environ.get("DONELOG_STORE"):
        if not named.startswith(("/", "~/")):
            raise Invalid("DONELOG_STORE is not an absolute path", "Start it with /.")
        return Path(named)
    data = os.environ.get("XDG_DATA_HOME", "")
    return Path(data if data.startswith("/") else "~/.local/share") / "donelog"


def _selection(stream: str | None, stream_prefix: str | None, types: Words, tags: Words, query: Query | None) -> Json:
    return given(stream=stream, stream_prefix=stream_prefix, type=listed(types), tag=listed(tags),
                 query=None if query is None else json.dumps(query, separators=(",", ":")))


def _own_attempt(task: str) -> int | None:
    """That of the `donelog run` around this process, if it is for `task`."""
    attempt = os.environ.get("DONELOG_ATTEMPT", "")
    return int(attempt) if os.environ.get("DONELOG_TASK") == task and attempt.isdecimal() else None


class Client:
    """Any thread may use it. A write is on disk when its call returns, and is made once however often it is tried."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drops its idle connections, which would keep an owner up."""
        self._link.close()

    def append(self, *events: Event | Iterable[Event], expect: int | Mapping[str, int] | None = None,
               unless: Query | None = None, after: int | None = None) -> list[Receipt]:
        """Adds all of the events, or none.

        `expect` is the version of their one stream, or of each named stream, where 0 means a new one. `unless` fails
        the append if a record matches it, after the position `after` if that is given.
        """
        versions = [f"{name}@{version}" for name, version in expect.items()] if isinstance(expect, Mapping) else expect
        target = target_of("events", **given(
            expect=versions, unless=None if unless is None else json.dumps(unless, separators=(",", ":")), after=after))
        batch = [event.as_cloudevent() for each in events for event in ([each] if isinstance(each, Event) else each)]
        answer = self._link.call("POST", target, batch, "application/cloudevents-batch+json")
        return [value_of(Receipt, each) for each in answer]

    def read(self, stream: str | None = None, *, stream_prefix: str | None = None, types: Words = (), tags: Words = (),
             query: Query | None = None, after: int | None = None, to: int | None = None, from_version: int | None = None,
             to_version: int | None = None, since: datetime | None = None, until: datetime | None = None,
             last: int | None = None, limit: int | None = None, order: Literal["asc", "desc"] = "asc") -> Reading:
        """The records that match all that is given. Types are globs."""
        bounds = given(to=to, from_version=from_version, to_version=to_version, since=since, until=until, last=last,
                       limit=limit, order=order, **{"from": None if after is None else after + 1})
        return Reading(self._link, _selection(stream, stream_prefix, types, tags, query) | bounds)

    def follow(self, stream: str | None = None, *, stream_prefix: str | None = None, types: Words = (), tags: Words = (),
               query: Query | None = None, after: int | None = None) -> Generator[Record, None, None]:
        """As `read`, and then each record as it comes. Raises Conflict if the store is restored to another log."""
        return follow(self._link, _selection(stream, stream_prefix, types, tags, query) | given(after=after))

    def head(self) -> int:
        """The position of the newest record, or 0."""
        return int(self._link.call("GET", target_of("head"))["head"])

    def cursor(self, name: str, *, stream: str | None = None, stream_prefix: str | None = None, types: Words = (),
               tags: Words = (), query: Query | None = None, after: int = 0, once: bool = False, shared: bool = False,
               lease: timedelta = timedelta(minutes=1)) -> Cursor:
        """Opens a durable cursor, which keeps the filter that it was made with and starts `after` a position.

        With `once` the loop ends when what is there now is settled. `lease` must outlast the work on one record. With
        `shared`, others that say so work beside this one, each on another stream.
        """
        wanted = given(stream=stream, stream_prefix=stream_prefix, types=listed(types) or None, tags=listed(tags) or None,
                       query=query) or None
        self._link.call("PUT", target_of("cursors", name), given(filter=wanted, **{"from": after + 1}))
        return Cursor(self._link, name, given(filter=wanted, lease=lease, shared=shared, to=self.head() if once else None))

    def start(self, task: str, *, team: str | None = None, title: str | None = None, group: str | None = None,
              deadline: timedelta | None = None, idle: timedelta | None = None, id: str | None = None) -> int:
        """Opens the task's next attempt, and returns its number. With `idle`, call `beat` more often than that."""
        return int(self._ask(("tasks", task, "start"), id, team=team, title=title, group=group, deadline=deadline,
                             idle=idle)["attempt"])

    def beat(self, task: str, *, attempt: int | None = None) -> None:
        self._ask(("tasks", task, "beat"), None, attempt=attempt or _own_attempt(task))

    def finish(self, task: str, state: Literal["done", "failed", "blocked", "escalated"], *, reason: str | None = None,
               report: FilePath | None = None, data: Any = None, team: str | None = None, attempt: int | None = None,
               wake: bool = True, id: str | None = None) -> Finished:
        """Records an ending. If this raises, nothing has saved it."""
        return value_of(Finished, self._ask(
            ("tasks", task, "finish"), id, state=state, reason=reason, report=None if report is None else os.fspath(report),
            data=data, team=team, attempt=_own_attempt(task) if attempt is None else attempt, wake=wake))

    def task(self, task: str) -> Task:
        return value_of(Task, self._link.call("GET", target_of("tasks", task)))

    def tasks(self, *, state: str | None = None, teams: Words = ()) -> Iterator[Task]:
        """By name."""
        return self._pages(given(state=state, team=listed(teams)))

    def inbox(self, *, teams: Words = ()) -> Iterator[Task]:
        """The tasks that have open endings, failures first."""
        return self._pages({"inbox": "true", "team": listed(teams)})

    def ack(self, task: str, through: int | None = None, *, note: str | None = None, by: str | None = None) -> int:
        """Closes the task's endings `through` a position, or its only one. Returns how many stay open."""
        answer = self._ask(("acks",), None, tasks=[given(task=task, through=through)], note=note, by=by,
                           executor=os.environ.get("DONELOG_TASK"))
        return int(answer[0]["open"])

    def wake(self, task: str) -> None:
        """Makes the task's open endings owed a wake again."""
        self._ask(("requeues",), None, tasks=[task], executor=os.environ.get("DONELOG_TASK"))

    def _ask(self, path: tuple[str, ...], id: str | None, **members: Any) -> Any:
        return self._link.call("POST", target_of(*path), given(id=id or uuid.uuid4().hex, **members))

    def _pages(self, parameters: Json) -> Iterator[Task]:
        while True:
            page = self._link.call("GET", target_of("tasks", **parameters))
            yield from (value_of(Task, each) for each in page["tasks"])
            if page["next"] is None:
                return
            parameters = {**parameters, "after": page["next"]}
