"""Waiting for what another process does."""

import time


def eventually(check, seconds=30, every=0.05):
    """The first true result of `check()`. A failed assertion inside it counts as "not yet"."""
    deadline = time.monotonic() + seconds
    while True:
        last_try = time.monotonic() > deadline
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
            return result
        except AssertionError:
            if last_try:
                raise
        time.sleep(every)
