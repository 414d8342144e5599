"""One lock for a vCenter: the custom attribute definition `gpuops.lock`, which only one job can create.

A job defines an attribute with a name of its own, and renames it to the lock's. vCenter refuses a duplicate name. The
definition's key then tells whose the lock is, after a lost reply too, and is all that a removal goes by.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable
from contextlib import suppress

from ..._core.errors import GpuopsError, InvalidInput, NotFound, PreconditionFailed
from ..._core.io.waiting import Interval, wait_until
from .journal import Journal

LOCK = "gpuops.lock"
# The lock is held for a few requests. Whoever has it for this long counts as dead.
ABANDONED_SECONDS = 120
WAIT_SECONDS = 900
ATTEMPTS = 3


def exclusively(journal: Journal, work: Callable[[], None], take_over: bool = False) -> None:
    """Returns once `work` has run from start to end with no other job's in between. It has to be safe to repeat.

    Nothing rests on ABANDONED_SECONDS: a job that was only slow finds its lock gone, and does its work again.
    """
    with journal.turn:
        for attempts_left in reversed(range(ATTEMPTS)):
            lock = _Lock(journal, 0 if take_over else ABANDONED_SECONDS)
            try:
                lock.acquire()
                work()
                if lock.confirm():
                    return
            finally:
                lock.release()
            if not attempts_left:
                raise PreconditionFailed(
                    f"Other jobs took the lock {LOCK} from this job {ATTEMPTS} times. Either vCenter takes minutes "
                    "to answer, or the other jobs run with take_over. Run this job again when they have ended."
                )


class _Lock:
    def __init__(self, journal: Journal, abandoned_seconds: float) -> None:
        self._journal = journal
        self._manager = journal.soap.content.customFieldsManager
        self._name = f"{LOCK}.{uuid.uuid4().hex[:12]}"
        self._key: int | None = None
        self._abandoned_seconds = abandoned_seconds
        self._watched: dict[int, Interval] = {}

    def acquire(self) -> None:
        wait_until(self._try, lambda obstacle: obstacle, f"the lock {LOCK}", WAIT_SECONDS)

    def confirm(self) -> bool:
        """Whether it is still ours. Only then can no definition that a killed job left become the lock meanwhile."""
        names = self._journal.definitions()
        if _holders(names) != [self._key]:
            return False
        for key in (key for key, name in names.items() if name.startswith(f"{LOCK}.")):
            with suppress(GpuopsError):
                self._remove(key)
        return True

    def release(self) -> None:
        """If this fails, the next job removes the lock."""
        if self._key is not None:
            with suppress(GpuopsError):
                self._remove(self._key)

    def _try(self) -> str | None:
        names = self._journal.definitions()
        holders = _holders(names)
        if self._key in holders:
            return None
        for key in holders:
            if not self._watched.setdefault(key, Interval(self._abandoned_seconds)).is_due():
                return "another job holds it"
            self._remove(key)
        self._key = next((key for key, name in names.items() if name == self._name), None)
        try:
            if self._key is None:
                self._key = int(self._journal.note(self._define, f"define the lock {LOCK}").key)
        except PreconditionFailed as error:
            # An earlier request, whose reply was lost, has defined it.
            return error.message
        try:
            self._journal.note(lambda: self._manager.RenameCustomFieldDef(self._key, LOCK), f"take the lock {LOCK}")
        except (PreconditionFailed, InvalidInput, NotFound) as error:
            return error.message
        return None

    def _define(self) -> object:
        return self._manager.AddCustomFieldDef(self._name)

    def _remove(self, key: int) -> None:
        # It may be gone already.
        with suppress(InvalidInput, NotFound):
            self._journal.note(lambda: self._manager.RemoveCustomFieldDef(key), f"remove the lock {LOCK}")


def _holders(names: dict[int, str]) -> list[int]:
    return [key for key, name in names.items() if name == LOCK]
