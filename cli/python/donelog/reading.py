"""Reads that go on where they were if the connection is lost."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import cast

from .link import LOST, Link, Patience, target_of
from .values import Json, Record, value_of


class Reading(Iterator[Record]):
    """The records that matched when it was made, as they arrive."""

    through: int  # The position through which it looks. Give it to a conditional append as `after`.

    def __init__(self, link: Link, parameters: Json) -> None:
        self._records = self._read(link, parameters)
        next(self._records)

    def __next__(self) -> Record:
        return cast(Record, next(self._records))

    def close(self) -> None:
        """Ends it early."""
        self._records.close()

    def _read(self, link: Link, rest: Json) -> Generator[Record | None, None, None]:
        patience, has_begun = Patience(link), False
        while True:
            try:
                with closing(link.open("GET", target_of("events", **rest), None, {})) as answer:
                    if not has_begun:
                        has_begun = True
                        rest["to"] = self.through = int(answer.response.getheader("Donelog-Through", 0))
                        yield None
                    for line in answer.lines():
                        record = value_of(Record, json.loads(line))
                        _pass(rest, record)
                        patience.renew()
                        yield record
                    return
            except LOST as failure:
                patience.after(failure)


def _pass(rest: Json, record: Record) -> None:
    """Makes `rest` ask for what comes after `record`."""
    if rest.get("order") == "desc":
        rest["to"] = record.position - 1
    else:
        rest["from"] = record.position + 1
        rest.pop("last", None)  # Every match from here on is among the last.
    for count in rest.keys() & {"limit", "last"}:
        rest[count] -= 1


def follow(link: Link, parameters: Json) -> Generator[Record, None, None]:
    target = target_of("events", **parameters, keep_alive=f"{round(link.patience * 300)}ms")
    headers = {"Accept": "text/event-stream"}
    patience, check_for_stop = Patience(link), link.stop_check()
    while True:
        check_for_stop()
        try:
            with closing(link.open("GET", target, None, headers)) as answer:
                event: dict[bytes, bytes] = {}
                for line in answer.lines():
                    if line:
                        name, _, value = line.partition(b":")
                        event[name] = value.strip()
                        continue
                    patience.renew()
                    if b"id" in event:
                        headers["Last-Event-ID"] = event[b"id"].decode()
                    if event.get(b"data"):
                        yield value_of(Record, json.loads(event[b"data"]))
                    event = {}
                return
        except LOST as failure:
            patience.after(failure)
