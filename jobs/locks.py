"""A lock on a file that ends with its process, however that ends."""

import errno
import logging
import time
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from .safe_text import printable

# Where a file system has no locks, the holder renews a lease instead. After a kill it is free at
# once on the same machine, and after twice this time at most on another.
LEASE_SECONDS = 60
_ENOTSUPP = 524  # Linux's own, which some clusters' file systems pass on
_NO_LOCKS_HERE = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, _ENOTSUPP)


def try_lock(path: Path, wait_seconds: float = 0) -> BaseFileLock | None:
    """The lock, held until its `release`, or None if somebody else has it."""
    try:
        return _held(FileLock(path, thread_local=False, fallback_to_soft=False), wait_seconds)
    except OSError as error:
        if error.errno not in _NO_LOCKS_HERE:
            raise
    lease = SoftFileLease(f"{path}-lease", lease_duration=LEASE_SECONDS, thread_local=False)
    with suppress(FileNotFoundError):
        # filelock trusts no other machine's clock: it takes a lease only after watching it lapse.
        if time.time() - Path(lease.lock_file).stat().st_mtime >= LEASE_SECONDS:
            wait_seconds += 2 * LEASE_SECONDS
            notice = f"The lock on {path.parent} has lapsed. Taking it over may take a minute."
            logging.getLogger("crazy_eights").warning(printable(notice))
    # A first try may only clear a dead holder's lease.
    return _held(lease, 0) or _held(lease, wait_seconds)


def _held(lock: BaseFileLock, wait_seconds: float) -> BaseFileLock | None:
    try:
        lock.acquire(wait_seconds)
    except Timeout:
        return None
    return lock
