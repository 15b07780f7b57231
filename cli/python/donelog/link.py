"""Requests that ride out the death of an owner or a server."""

import http.client
import json
import time
from collections.abc import Callable, Generator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from .errors import Invalid, Stopped, Unavailable, error_in
from .places import Place
from .values import Json

# What another try may mend.
LOST = (OSError, http.client.HTTPException)


def target_of(*segments: str, **parameters: Any) -> str:
    """A list repeats its parameter."""
    path = "/v1/" + "/".join(quote(segment, safe="") for segment in segments)
    return f"{path}?{urlencode(parameters, doseq=True, quote_via=quote)}" if parameters else path


class Patience:
    """Paces the tries at one call, and raises Unavailable when they have taken too long."""

    def __init__(self, link: "Link") -> None:
        self._link = link
        self.renew()

    def renew(self) -> None:
        self._deadline: float | None = None
        self._pause = 0.0

    def after(self, failure: BaseException) -> None:
        self._deadline = self._deadline or time.monotonic() + self._link.patience
        if isinstance(failure, TimeoutError) or time.monotonic() + self._pause > self._deadline:
            raise Unavailable(f"cannot reach {self._link.place.name} in {self._link.patience:g} s: {failure}") from failure
        time.sleep(self._pause)
        self._pause = min(self._pause * 1.5 + 0.005, 0.2)


class Answer:
    """A successful response, whose body has yet to be read."""

    def __init__(self, response: http.client.HTTPResponse, end: Callable[[bool], None]) -> None:
        self.response = response
        self._end: Callable[[bool], None] | None = end

    def lines(self) -> Generator[bytes, None, None]:
        """Each whole line, as it comes. Raises one of LOST if the body is cut short."""
        pieces: list[bytes] = []
        while block := self.response.read1(65536):
            *whole, rest = block.split(b"\n")
            for line in whole:
                yield b"".join([*pieces, line])
                pieces = []
            pieces.append(rest)
        if self.response.length:
            raise http.client.IncompleteRead(b"")
        self.close(is_whole=True)

    def close(self, is_whole: bool = False) -> None:
        end, self._end = self._end, None
        self.response.close()
        if end:
            end(is_whole and not self.response.will_close)


class Link:
    """Any thread may use it. Calls that overlap each get a connection."""

    def __init__(self, place: Place, patience: float) -> None:
        self.place = place
        self.patience = patience
        self._idle: list[http.client.HTTPConnection] = []

    def call(self, method: str, target: str, body: Json | list[Json] | None = None, content_type: str = "application/json",
             before: Callable[[], None] = lambda: None) -> Any:
        """Each try sends the same bytes, so a write is known by its id, and made once."""
        try:
            content = None if body is None else json.dumps(body, allow_nan=False).encode()
        except (TypeError, ValueError) as error:
            raise Invalid(f"that cannot be written as JSON: {error}") from None
        patience = Patience(self)
        while True:
            before()
            try:
                answer = self.open(method, target, content, {"Content-Type": content_type})
                try:
                    return json.loads(b"".join(answer.lines()))
                finally:
                    answer.close()
            except LOST as failure:
                patience.after(failure)

    def open(self, method: str, target: str, content: bytes | None, headers: Mapping[str, str]) -> Answer:
        """One try. Raises one of LOST, or the store's error."""
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self.place.connect(self.patience)
        try:
            connection.request(method, target, content, {**headers, **self.place.headers()})
            response = connection.getresponse()
            answer = Answer(response, lambda reusable: self._idle.append(connection) if reusable else connection.close())
            if response.status // 100 == 2:
                return answer
            error = error_in(b"".join(answer.lines()), f"{self.place.name} answered {response.status}")
        except BaseException:
            connection.close()
            raise
        raise ConnectionError(error.message) if response.getheader("Retry-After") else error

    def stop_check(self) -> Callable[[], None]:
        """For a wait, which must not start an owner that was stopped. The result raises Stopped from then on."""
        marks = {self.place.stop_mark()} - {None}

        def check() -> None:
            mark = self.place.stop_mark()
            if marks and mark not in marks:
                raise Stopped("the owner was stopped")
            marks.update({mark} - {None})
        return check

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
