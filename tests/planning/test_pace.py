from dataclasses import asdict, replace
from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rota import inputs
from rota.clock import to_instant
from rota_planning.goals.goal import MANUAL, NEWSLETTER, Goal, Metric
from rota_planning.goals.pace import pace_at, pace_on

FIRST = date(2026, 11, 3)

values = st.integers(-(10**6), 10**6)
lengths = st.integers(0, 800)
offsets = st.integers(-400, 1200)


def day(offset):
    return FIRST + timedelta(offset)


def pace(start, target, current, length, today):
    metric = Metric(MANUAL, "things", target, given_start=start, current=current)
    return pace_on(metric, FIRST, day(length), day(today))


def test_six_to_a_thousand_subscribers():
    metric = Metric(NEWSLETTER, "subscribers", 1000, given_start=6, current=162)
    assert asdict(pace_on(metric, FIRST, date(2027, 4, 30), date(2026, 12, 15))) == {
        "state": "behind",
        "expected": 240.54,
        "projected": 667.14,
        "short": 332.86,
        "per_week_needed": 43.13,
        "per_week_now": 26,
        "days_gone": 42,
        "days_left": 136,
    }


@pytest.mark.parametrize(
    ("current", "today", "state"),
    [
        (0, 6, "early"),
        (0, 7, "behind"),
        (6.65, 7, "on_pace"),
        (6.64, 7, "behind"),
        (99, 100, "on_pace"),
        (99, 101, "ended"),
        (100, 101, "reached"),
        (100, -1, "reached"),
    ],
)
def test_the_first_state_that_holds_wins(current, today, state):
    assert pace(0, 100, current, 100, today).state == state


def test_a_source_that_was_never_read_counts_from_zero():
    found = pace_on(Metric(NEWSLETTER, "subscribers", 100), FIRST, day(100), day(150))
    assert (found.state, found.projected, found.short) == ("unknown", 0, 100)


def test_a_start_that_was_read_late_moves_the_line_but_not_days_gone():
    metric = Metric(NEWSLETTER, "subscribers", 200, first_value=100, first_on=day(50), current=120)
    found = pace_on(metric, FIRST, day(100), day(60))
    assert (found.state, found.expected, found.per_week_now) == ("on_pace", 120, 14)
    assert (found.days_gone, found.days_left) == (60, 40)
    assert pace_on(metric, FIRST, day(100), day(56)).state == "early"
    assert pace_on(replace(metric, first_on=day(120)), FIRST, day(100), day(121)).state == "ended"


def test_only_a_start_that_was_given_makes_a_goal_count_downward():
    metric = Metric(NEWSLETTER, "subscribers", 50, first_value=80, first_on=FIRST, current=80)
    assert pace_on(metric, FIRST, day(100), FIRST).state == "reached"
    assert pace(80, 50, 80, 100, 0).state == "early"


@given(values, values, values, lengths, offsets)
def test_a_downward_goal_mirrors_an_upward_one(start, target, current, length, today):
    assume(start != target)
    one = pace(start, target, current, length, today)
    signed = ("expected", "projected", "per_week_needed", "per_week_now")
    mirrored = replace(one, **{name: -getattr(one, name) for name in signed})
    assert pace(-start, -target, -current, length, today) == mirrored


@given(values, values, values, lengths, offsets)
def test_the_days_add_up_and_the_line_stays_between_its_ends(start, target, current, length, today):
    found = pace(start, target, current, length, today)
    assert min(found.days_gone, found.days_left, found.short) >= 0
    assert found.days_gone + found.days_left == length
    assert min(start, target) <= found.expected <= max(start, target)


@given(values, values, values, offsets)
def test_a_one_day_goal_expects_its_target(start, target, current, today):
    found = pace(start, target, current, 0, today)
    assert (found.expected, found.projected, found.per_week_now) == (target, current, 0)
    assert found.state in ("reached", "ended" if today > 0 else "early")


@given(values, values, values, lengths, st.integers(1, 400))
def test_days_outside_count_as_the_nearest_end(start, target, current, length, away):
    def on(today):
        return pace(start, target, current, length, today)

    assert on(-away) == on(0)
    last = on(length)
    assert on(length + away) == replace(last, state=last.state if not last.short else "ended")


@given(
    st.sampled_from(["UTC", "Pacific/Kiritimati", "America/Santiago", "Asia/Kathmandu"]),
    st.integers(1, 700),
)
def test_a_day_passes_at_midnight_in_the_goals_zone(zone, offset):
    goal = Goal("g", "default", zone, "api", 0, 0, 0, starts_on=FIRST, ends_on=day(800))
    goal = replace(goal, metric=Metric(MANUAL, "things", 1))
    midnight = to_instant(datetime.combine(day(offset), time(), inputs.zone(zone)))
    assert pace_at(goal, midnight - 1).days_gone == offset - 1
    assert pace_at(goal, midnight).days_gone == offset
