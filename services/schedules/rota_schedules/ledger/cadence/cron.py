"""Cron in a zone: find the wall time, then apply the rule for clock changes."""

from collections.abc import Iterator

from rota_schedules.ledger.cadence import words, zones
from rota_schedules.ledger.cadence.base import LAST_INSTANT, Cadence, Malformed
from rota_schedules.ledger.cadence.days import first_day_from, last_day_until, read_days
from rota_schedules.ledger.cadence.times import TimesOfDay
from rota_schedules.ledger.cadence.zones import DAY

_NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_BOTH_DAY_FIELDS = (
    "Both day fields are set, so this fires on days that match either one; "
    'put "+" before the day of the week to require both'
)
# No clock change further than this from a wall time can skip or repeat it.
_REACH = 2 * DAY


def _seven_fields(expression: str) -> list[str]:
    if expression.startswith("@"):
        if expression.lower() not in _NICKNAMES:
            raise Malformed(f"the nicknames are {', '.join(_NICKNAMES)}")
        expression = _NICKNAMES[expression.lower()]
    parts = expression.upper().replace("?", "*").split()
    if not 5 <= len(parts) <= 7:
        raise Malformed(
            "expected 5 fields (minute, hour, day, month, weekday), 6 (seconds first) "
            f"or 7 (then the year), but found {len(parts)}"
        )
    if len(parts) == 5:
        parts.insert(0, "0")
    if len(parts) == 6:
        parts.append("*")
    return parts


class Cron(Cadence):
    __slots__ = ("_days", "_follows_real_time", "_last_answer", "_times", "expression", "zone")

    def __init__(self, expression: str, zone: str) -> None:
        # As it was written, with single spaces and without its zone.
        self.expression = " ".join(expression.split())
        self.zone = zone
        second, minute, hour, day, month, weekday, year = _seven_fields(self.expression)
        self._times = TimesOfDay(second, minute, hour)
        self._days = read_days(day, month, weekday, year)
        self._follows_real_time = "*" in minute or "*" in hour
        self._last_answer: tuple[int, int | None] = (LAST_INSTANT, None)

    @property
    def at_fixed_times(self) -> bool:
        return not self._follows_real_time

    @property
    def warning(self) -> str | None:
        return _BOTH_DAY_FIELDS if self._days.matches_either else None

    def describe(self) -> str:
        return words.cron(_seven_fields(self.expression), self._times, self._days)

    def next_after(self, instant: int) -> int | None:
        # One tuple, so that a thread never pairs its question with another's answer.
        asked, due = self._last_answer
        if instant < asked or (due is not None and instant >= due):
            second = self._first_from(max(instant, -1) // 1000 + 1)
            due = None if second is None or second * 1000 > LAST_INSTANT else second * 1000
            self._last_answer = (instant, due)
        return due

    def last_until(self, instant: int) -> int | None:
        if instant < 0:
            return None
        second = self._last_until(min(instant, LAST_INSTANT) // 1000)
        return None if second is None or second < 0 else second * 1000

    def times_after(self, instant: int) -> Iterator[int]:
        while (due := self.next_after(instant)) is not None:
            yield due
            instant = due
            for instant in self._rest_of_plain_day(due // 1000):
                if instant > LAST_INSTANT:
                    return
                yield instant

    def _rest_of_plain_day(self, second: int) -> Iterator[int]:
        """The day's later due times, unless a clock change is near and each needs a search."""
        if self._times.count == 1 or zones.changes(self.zone, second - DAY, second + DAY):
            return
        time = (second + zones.offset_at(self.zone, second)) % DAY
        for place in range(self._times.count_before(time + 1), self._times.count):
            yield (second - time + self._times.at(place)) * 1000

    def _first_from(self, start: int) -> int | None:
        if start * 1000 > LAST_INSTANT:
            return None
        if not self._follows_real_time:
            wall = self._first_wall_from(zones.highest_wall(self.zone, start - 1) + 1)
            return None if wall is None else zones.first_reaching(self.zone, wall)
        while True:
            offset = zones.offset_at(self.zone, start)
            wall = self._first_wall_from(start + offset)
            horizon = start + _REACH if wall is None else min(wall - offset, start + _REACH)
            if changes := zones.changes(self.zone, start, horizon):
                start = changes[0].second
            elif wall is None:
                return None
            elif wall - offset == horizon:
                return horizon
            else:
                start = max(horizon, wall - offset - _REACH)

    def _last_until(self, end: int) -> int | None:
        if not self._follows_real_time:
            wall = self._last_wall_until(zones.highest_wall(self.zone, end))
            return None if wall is None else zones.first_reaching(self.zone, wall)
        while True:
            offset = zones.offset_at(self.zone, end)
            wall = self._last_wall_until(end + offset)
            horizon = end - _REACH if wall is None else max(wall - offset, end - _REACH)
            if changes := zones.changes(self.zone, horizon, end):
                end = changes[-1].second - 1
            elif wall is None:
                return None
            elif wall - offset == horizon:
                return horizon
            else:
                end = min(horizon, wall - offset + _REACH)

    def _first_wall_from(self, wall: int) -> int | None:
        today, time = divmod(wall, DAY)
        place = self._times.count_before(time)
        day = first_day_from(self._days, today if place < self._times.count else today + 1)
        if day is None:
            return None
        return day * DAY + self._times.at(place if day == today else 0)

    def _last_wall_until(self, wall: int) -> int | None:
        today, time = divmod(wall, DAY)
        passed = self._times.count_before(time + 1)
        day = last_day_until(self._days, today if passed else today - 1)
        if day is None:
            return None
        return day * DAY + self._times.at((passed if day == today else self._times.count) - 1)
