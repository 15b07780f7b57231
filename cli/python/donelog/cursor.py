import uuid
from collections.abc import Generator
from contextlib import closing, suppress
from datetime import datetime, timedelta
from typing import Any

from .errors import Error, Invalid
from .link import Link, target_of
from .values import Json, Record, given, value_of


class Cursor:
    """The records after a durable cursor, each at least once.

    Asking for the next record acknowledges the one before. So a record at which the loop is left, by `break`, an
    exception or a crash, comes again, unless it was settled by `ack`, `fail` or `put_off`.
    """

    def __init__(self, link: Link, name: str, fetch: Json) -> None:
        self._link = link
        self._name = name
        self._fetch = {"holder": uuid.uuid4().hex, "wait": f"{round(link.patience * 300)}ms", **fetch}
        self._check_for_stop = link.stop_check()
        self._receipt: str | None = None  # Of the record in hand.

    def __iter__(self) -> Generator[Record, None, None]:
        try:
            while not (delivery := self._call("fetch", self._fetch))["done"]:
                for record in delivery["records"]:
                    self._receipt = delivery["receipt"]
                    yield value_of(Record, record)
                    if self._receipt:
                        self.ack()
        finally:
            self._receipt = None
            # Otherwise its lease runs out by itself.
            with suppress(Error), closing(Link(self._link.place, 1)) as hasty:
                hasty.call("POST", target_of("cursors", self._name, "release"), {"holder": self._fetch["holder"]},
                           before=self._check_for_stop)

    def ack(self) -> None:
        """The record in hand is handled."""
        self._settle("ack")

    def fail(self, error: object, *, retries: int = 8, backoff: timedelta = timedelta(seconds=1)) -> None:
        """It comes again after a wait that doubles, and is parked after `retries`. Its stream waits for it."""
        self._settle("nack", error=str(error), retries=retries, backoff=backoff)

    def put_off(self, until: datetime | timedelta) -> None:
        """It comes again then, and has not failed."""
        self._settle("nack", until=datetime.now().astimezone() + until if isinstance(until, timedelta) else until)

    def _settle(self, action: str, **members: Any) -> None:
        if not self._receipt:
            raise Invalid("no record is in hand", "Settle a record once, inside the loop.")
        self._call(action, given(receipt=self._receipt, **members))
        self._receipt = None

    def _call(self, action: str, body: Json) -> Any:
        return self._link.call("POST", target_of("cursors", self._name, action), body, before=self._check_for_stop)
