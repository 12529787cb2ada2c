"""A zone's clock changes, in whole seconds.

A `second` counts from the epoch. A `wall` is what the zone's clocks show, counted the same way.
No zone changes its clocks twice in a day, or by more than a day.
"""

from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

from rota import inputs
from rota.clock import to_datetime
from rota_schedules.ledger.cadence.base import LAST_INSTANT

DAY = 86_400
_LAST_READABLE = LAST_INSTANT // 1000 - DAY


class Change(NamedTuple):
    second: int
    offset_before: int
    offset_after: int


def _look_up_offset(zone: str, second: int) -> int:
    offset = to_datetime(min(second, _LAST_READABLE) * 1000, inputs.zone(zone)).utcoffset()
    return int(offset.total_seconds()) if offset else 0


@lru_cache(maxsize=16_384)
def _change_on(zone: str, day: int) -> Change:
    """The change on a UTC day. On most days the two offsets are the same."""
    start = day * DAY
    before, after = _look_up_offset(zone, start - 1), _look_up_offset(zone, start + DAY - 1)
    if before == after:
        return Change(start, before, after)
    seconds = range(start, start + DAY)
    place = bisect_left(seconds, True, key=lambda second: _look_up_offset(zone, second) == after)
    return Change(start + place, before, after)


def offset_at(zone: str, second: int) -> int:
    change = _change_on(zone, second // DAY)
    return change.offset_before if second < change.second else change.offset_after


def changes(zone: str, after: int, until: int) -> list[Change]:
    found = []
    for day in range(after // DAY, until // DAY + 1):
        change = _change_on(zone, day)
        if change.offset_before != change.offset_after and after < change.second <= until:
            found.append(change)
    return found


def highest_wall(zone: str, second: int) -> int:
    """The latest time that the clocks have shown so far. It stands still while an hour repeats."""
    wall = second + offset_at(zone, second)
    for change in changes(zone, second - DAY, second):
        wall = max(wall, change.second - 1 + change.offset_before)
    return wall


def first_reaching(zone: str, wall: int) -> int:
    """When the clocks first show `wall` or, having skipped it, something later."""
    second = wall - offset_at(zone, wall - DAY)
    for change in changes(zone, wall - DAY, wall + DAY):
        if second >= change.second:
            second = max(change.second, wall - change.offset_after)
    return second
