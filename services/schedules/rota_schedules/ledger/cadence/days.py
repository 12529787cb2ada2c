"""The days of a cron expression, numbered from 1970-01-01."""

import calendar
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property, lru_cache

from rota_schedules.ledger.cadence import fields
from rota_schedules.ledger.cadence.day_terms import Shape, Term, days_of, month_terms, week_terms

_EPOCH = date(1970, 1, 1).toordinal()
_LAST_DAY = date.max.toordinal() - _EPOCH
# The epoch fell in 1969 for zones west of Greenwich.
_EVERY_YEAR = range(1969, 10_000)
# Every month takes every shape that it can within these years.
_CALENDAR_CYCLE = range(2001, 2029)


class Days:
    def __init__(self, day: str, month: str, weekday: str, year: str) -> None:
        self.needs_both = weekday.startswith("+")
        weekday = weekday.removeprefix("+")
        # Empty when the field is a wildcard.
        self.of_month = frozenset() if day in fields.ANY else month_terms(day)
        self.months = fields.expand(fields.MONTH, month)
        self.of_week = frozenset() if weekday in fields.ANY else week_terms(weekday)
        self.years: Sequence[int] = (
            _EVERY_YEAR if year in fields.ANY else array("H", fields.YEAR.values(year))
        )
        self._by_shape: dict[Shape, list[int]] = {}

    @property
    def matches_either(self) -> bool:
        return bool(self.of_month and self.of_week) and not self.needs_both

    def in_month(self, year: int, month: int) -> list[int]:
        shape = calendar.monthrange(year, month)
        if shape not in self._by_shape:
            by_date, by_weekday = _picked(self.of_month, shape), _picked(self.of_week, shape)
            days = by_date | by_weekday if self.matches_either else by_date & by_weekday
            self._by_shape[shape] = sorted(days)
        return self._by_shape[shape]

    @cached_property
    def possible(self) -> bool:
        """False for 30 February, which spares a search through eight thousand years."""
        return any(self.in_month(year, month) for year in _CALENDAR_CYCLE for month in self.months)

    def months_from(self, start: date) -> Iterator[tuple[int, int]]:
        for place in range(bisect_left(self.years, start.year), len(self.years)):
            year = self.years[place]
            for month in self.months:
                if (year, month) >= (start.year, start.month):
                    yield year, month

    def months_back_from(self, end: date) -> Iterator[tuple[int, int]]:
        for place in reversed(range(bisect_right(self.years, end.year))):
            year = self.years[place]
            for month in reversed(self.months):
                if (year, month) <= (end.year, end.month):
                    yield year, month


def _picked(terms: frozenset[Term], shape: Shape) -> set[int]:
    if not terms:
        return set(range(1, shape[1] + 1))
    return {day for term in terms for day in days_of(term, shape)}


@lru_cache(maxsize=1024)
def read_days(day: str, month: str, weekday: str, year: str) -> Days:
    return Days(day, month, weekday, year)


@lru_cache(maxsize=8192)
def first_day_from(days: Days, start: int) -> int | None:
    if start > _LAST_DAY or not days.possible:
        return None
    for year, month in days.months_from(date.fromordinal(_EPOCH + start)):
        eve = date(year, month, 1).toordinal() - _EPOCH - 1
        for day in days.in_month(year, month):
            if eve + day >= start:
                return eve + day
    return None


@lru_cache(maxsize=8192)
def last_day_until(days: Days, end: int) -> int | None:
    if not days.possible:
        return None
    for year, month in days.months_back_from(date.fromordinal(_EPOCH + min(end, _LAST_DAY))):
        eve = date(year, month, 1).toordinal() - _EPOCH - 1
        for day in reversed(days.in_month(year, month)):
            if eve + day <= end:
                return eve + day
    return None
