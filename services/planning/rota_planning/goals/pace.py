"""How a measured goal stands on a given day."""

from dataclasses import dataclass
from datetime import date

from rota_planning.goals.goal import MANUAL, Goal, Metric

EARLY_DAYS = 7
ON_PACE_SHARE = 0.95


@dataclass(frozen=True, slots=True)
class Pace:
    state: str
    expected: float
    projected: float
    short: float
    per_week_needed: float
    per_week_now: float
    days_gone: int
    days_left: int


def pace_at(goal: Goal, now: int) -> Pace | None:
    if goal.metric is None or goal.starts_on is None or goal.ends_on is None:
        return None
    return pace_on(goal.metric, goal.starts_on, goal.ends_on, goal.day_at(now))


def pace_on(metric: Metric, starts_on: date, ends_on: date, today: date) -> Pace:
    start = metric.start or 0
    current = start if metric.current is None else metric.current
    reached = metric.is_met_by(current)

    def held(day: date) -> date:
        return min(max(day, starts_on), ends_on)

    # A start that was read late says nothing about the days before it.
    line_starts_on = held(metric.first_on or starts_on)
    line_days = (ends_on - line_starts_on).days
    days_measured = max((held(today) - line_starts_on).days, 0)
    days_left = (ends_on - held(today)).days

    way = metric.target - start
    rate = (current - start) / days_measured if days_measured else 0
    projected = current + rate * days_left
    # Rounded, so that exactly 95% is not lost to binary fractions.
    margin = round((projected - start - ON_PACE_SHARE * way) * metric.direction, 9)
    states = {
        "unknown": metric.current is None and metric.source != MANUAL,
        "reached": reached,
        "ended": today > ends_on,
        "early": days_measured < EARLY_DAYS,
        "on_pace": margin >= 0,
        "behind": True,
    }
    needed = 0 if reached else 7 * (metric.target - current) / max(days_left, 1)
    return Pace(
        state=next(state for state, holds in states.items() if holds),
        expected=_rounded(start + way * days_measured / line_days if line_days else metric.target),
        projected=_rounded(projected),
        short=_rounded(max((metric.target - projected) * metric.direction, 0)),
        per_week_needed=_rounded(needed),
        per_week_now=_rounded(7 * rate),
        days_gone=(held(today) - starts_on).days,
        days_left=days_left,
    )


def _rounded(value: float) -> float:
    # Adding zero turns -0.0, which JSON would show, into 0.0.
    return round(value, 2) + 0.0
