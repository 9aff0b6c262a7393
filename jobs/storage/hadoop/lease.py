"""A lock for file systems that have none: a file that its holder keeps fresh."""

import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from py4j.protocol import Py4JError

from jobs.storage.base import FileSystem, in_use, this_process

HEARTBEAT_SECONDS = 30
LEASE_SECONDS = 600


class Lease:
    """Write a lease, then look for others: of two runs that start together, at least one sees the other.

    That needs no atomic create, which object stores lack, and it compares the store's own clock with itself.
    """

    def __init__(self, fs: FileSystem, lock_path: str) -> None:
        self._fs, self._prefix = fs, f"{lock_path}-"
        self._path = self._prefix + uuid.uuid4().hex
        self._renewed = time.time()

    @contextmanager
    def held(self, out: str) -> Iterator[None]:
        """Hold the lease, or raise InputError about `out` if a live process holds another."""
        self._renew()
        done = threading.Event()
        heartbeat = threading.Thread(target=self._keep_fresh, args=(done,), daemon=True)
        heartbeat.start()
        try:
            self._evict_others(out)
            yield
        finally:
            done.set()
            heartbeat.join()
            self._fs.delete(self._path)

    def check(self) -> None:
        """Raise OSError if another run has taken over, or could do so before the next operation ends."""
        overdue = time.time() - self._renewed > LEASE_SECONDS - HEARTBEAT_SECONDS
        if overdue or not self._fs.exists(self._path):
            raise OSError(f"this run stalled for so long that it lost its lock, {self._path}. Run it again.")

    def _evict_others(self, out: str) -> None:
        folder = self._path.rpartition("/")[0]
        paths = (f"{folder}/{name}" for name in self._fs.names(folder))
        for other in (path for path in paths if path.startswith(self._prefix) and path != self._path):
            try:
                holder = self._fs.read(other).decode()
                age_in_ms = self._fs.stamp(self._path)[1] - self._fs.stamp(other)[1]
            except (Py4JError, OSError):
                if self._fs.exists(other):
                    raise
                continue  # Its run has just ended.
            if age_in_ms < LEASE_SECONDS * 1000 and not _died_here(holder):
                raise in_use(out, holder)
            self._fs.delete(other)

    def _keep_fresh(self, done: threading.Event) -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            with suppress(Py4JError, OSError):  # A lease outlives many missed beats, but a lost one stays lost.
                self.check()
                self._renew()

    def _renew(self) -> None:
        started = time.time()
        self._fs.write(self._path, this_process().encode())
        self._renewed = started


def _died_here(holder: str) -> bool:
    """Tell whether a lock's holder was a process on this machine that has ended."""
    if not holder.endswith(f" on {socket.gethostname()}"):
        return False
    try:
        os.kill(int(holder.split()[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
