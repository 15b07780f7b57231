"""What a call can raise. The words are for people, so decide by the class."""

import json
from typing import Any


class Error(Exception):
    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}. {self.hint}" if self.hint else self.message


class Invalid(Error):
    """Bad input. Nothing was written."""


class NotFound(Error):
    """There is no such task, wake or cursor."""


class Unauthenticated(Error):
    """The token is missing, unknown, revoked or expired."""


class Forbidden(Error):
    """The token does not allow this."""


class Unavailable(Error):
    """The store is out of reach. A write may have been made, and repeating it under the same id is safe."""


class Damaged(Error):
    """The store is not what was acknowledged."""


class Stopped(Error):
    """A wait ended because someone stopped the store."""


class Conflict(Error):
    """The request contradicts the log. Nothing was written."""


class WrongVersion(Conflict):
    stream: str
    expected: int
    actual: int


class IdReused(Conflict):
    position: int  # Of the event that has the id.


class ConditionFailed(Conflict):
    position: int  # Of the first record that matches.


_CLASSES: dict[str, type[Error]] = {
    "invalid": Invalid, "not_found": NotFound, "unauthenticated": Unauthenticated, "forbidden": Forbidden,
    "damaged": Damaged, "stopped": Stopped, "conflict": Conflict, "wrong_version": WrongVersion, "id_reused": IdReused,
    "condition_failed": ConditionFailed}


def error_in(body: bytes, otherwise: str) -> Error:
    """The error that an answer's body reports."""
    try:
        fields: dict[str, Any] = json.loads(body)
        kind = _CLASSES.get(fields.get("reason", ""), _CLASSES.get(fields["error"], Unavailable))
        error = kind(fields["message"], fields.get("hint", ""))
    except (ValueError, KeyError, AttributeError):
        return Unavailable(otherwise)
    vars(error).update({name: fields[name] for name in ("stream", "expected", "actual", "position") if name in fields})
    return error
