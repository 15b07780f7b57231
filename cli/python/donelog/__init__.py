"""A client of donelog. Start with `connect`."""

from .client import Client, connect
from .cursor import Cursor
from .errors import (ConditionFailed, Conflict, Damaged, Error, Forbidden, IdReused, Invalid, NotFound, Stopped,
                     Unauthenticated, Unavailable, WrongVersion)
from .reading import Reading
from .values import Alternative, Ending, Event, Finished, Receipt, Record, Task

__all__ = ["Alternative", "Client", "ConditionFailed", "Conflict", "Cursor", "Damaged", "Ending", "Error", "Event",
           "Finished", "Forbidden", "IdReused", "Invalid", "NotFound", "Reading", "Receipt", "Record", "Stopped", "Task",
           "Unauthenticated", "Unavailable", "WrongVersion", "connect"]
