"""The times of day of a cron expression, as an ordered set that is never written out."""

from bisect import bisect_left

from rota_schedules.ledger.cadence import fields


class TimesOfDay:
    """Seconds since midnight. A time's place among the rest is a number in mixed radix."""

    __slots__ = ("_per_hour", "_per_minute", "count", "hours", "minutes", "seconds")

    def __init__(self, second: str, minute: str, hour: str) -> None:
        self.seconds = fields.expand(fields.SECOND, second)
        self.minutes = fields.expand(fields.MINUTE, minute)
        self.hours = fields.expand(fields.HOUR, hour)
        self._per_minute = len(self.seconds)
        self._per_hour = len(self.minutes) * self._per_minute
        self.count = len(self.hours) * self._per_hour

    def count_before(self, time: int) -> int:
        hour, rest = divmod(time, 3600)
        minute, second = divmod(rest, 60)
        count = bisect_left(self.hours, hour) * self._per_hour
        if hour in self.hours:
            count += bisect_left(self.minutes, minute) * self._per_minute
            if minute in self.minutes:
                count += bisect_left(self.seconds, second)
        return count

    def at(self, place: int) -> int:
        hour, rest = divmod(place, self._per_hour)
        minute, second = divmod(rest, self._per_minute)
        return self.hours[hour] * 3600 + self.minutes[minute] * 60 + self.seconds[second]
