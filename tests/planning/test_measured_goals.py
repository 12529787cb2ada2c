"""Goals whose number comes from a source."""

import asyncio

import pytest

from rota.clock import DAY
from rota.errors import InvalidBody, SourceUnavailable
from tests.planning.harness import TODAY, measured, until
from tests.support.clock import at

NEWSLETTER = measured("newsletter.subscribers")


@pytest.fixture
def connections(endpoint, stripe):
    second = endpoint.entry(id="second", pointer="/data/other")
    return {"newsletters": [endpoint.entry(), second], "stripe": [stripe.entry()]}


async def test_a_create_reads_the_source_and_fills_in_the_start(planning, clock):
    goal = await planning.add_goal(**NEWSLETTER)
    assert (goal.metric.start, goal.metric.current, goal.pace.state) == (6, 6, "early")
    assert goal.metric.read_at.ToMilliseconds() == clock()
    assert await planning.chart(goal.id) == [(TODAY, 6)]


async def test_a_goal_is_made_though_its_source_is_not_connected(planning):
    for source, table in [("newsletter.subscribers", "newsletters"), ("stripe.sales", "stripe")]:
        goal = await planning.add_goal(workspace_id="other", **measured(source))
        assert goal.pace.state == "unknown"
        assert not any(map(goal.metric.HasField, ("current", "read_at")))
        assert f'add a [[{table}]] entry for the workspace "other"' in goal.metric.source_error
    with pytest.raises(InvalidBody, match="is not among this workspace's"):
        await planning.add_goal(
            workspace_id="other", **measured("newsletter.subscribers", newsletter_id="weekly")
        )


async def test_the_start_is_the_first_value_that_could_be_read(planning, endpoint, clock):
    endpoint.faults = [503]
    goal = await planning.add_goal(**NEWSLETTER)
    assert await planning.chart(goal.id) == []
    clock.advance(30 * DAY)
    goal = await planning.read_source(goal.id)
    assert (goal.metric.start, goal.metric.HasField("source_error")) == (6, False)
    assert (goal.pace.state, goal.pace.days_gone, goal.pace.expected) == ("early", 30, 6)


async def test_a_failed_read_keeps_the_last_value(planning, endpoint, clock):
    goal = await planning.add_goal(**NEWSLETTER)
    endpoint.down = True
    clock.advance(DAY)
    with pytest.raises(SourceUnavailable, match="answered HTTP 503"):
        await planning.read_source(goal.id)
    metric = (await planning.goal(goal.id)).metric
    assert (metric.current, metric.read_at) == (6, goal.metric.read_at)
    assert "503" in metric.source_error
    assert await planning.chart(goal.id) == [(TODAY, 6)]


async def test_sales_count_from_the_first_midnight_in_the_goals_zone(planning, stripe):
    midnight = at("2031-01-15T00:00:00+09:00")
    stripe.charge(midnight - 1000, times=4)
    stripe.charge(midnight, times=2)
    goal = await planning.add_goal(time_zone="Asia/Tokyo", **measured("stripe.sales"))
    assert (goal.metric.start, goal.metric.current) == (0, 2)
    assert (await planning.patch_goal(goal.id, metric={"start": 10})).metric.current == 12
    assert (await planning.patch_goal(goal.id, starts_on="2031-01-14")).metric.current == 16


async def test_another_source_starts_afresh(planning, endpoint):
    goal = await planning.add_goal(**NEWSLETTER)
    endpoint.body = {"data": {"other": 40}}
    goal = await planning.patch_goal(goal.id, metric={"newsletter_id": "second"})
    assert (goal.metric.start, goal.metric.current) == (40, 40)
    goal = await planning.patch_goal(goal.id, metric={"source": "manual"})
    assert (goal.metric.start, goal.metric.current, goal.metric.newsletter_id) == (0, 40, "")


async def test_a_metric_that_is_sent_back_whole_keeps_its_direction(planning):
    goal = await planning.add_goal(**measured("newsletter.subscribers", target=5))
    assert (goal.achieved_by, goal.pace.state) == ("system", "reached")
    assert await planning.patch_goal(goal.id, metric=goal.metric) == goal


async def test_a_start_that_is_sent_counts_though_it_equals_the_filled_in_one(planning):
    goal = await planning.add_goal(**NEWSLETTER)
    goal = await planning.patch_goal(goal.id, metric={"source": "manual", "start": 6})
    assert goal.metric.start == 6
    goal = await planning.add_goal(**measured("newsletter.subscribers", target=5))
    goal = await planning.patch_goal(goal.id, status="active", metric={"start": 6})
    assert goal.pace.state == "early"


async def test_a_lower_target_in_a_metric_sent_back_whole_does_not_turn_it_downward(planning):
    goal = await planning.add_goal(**NEWSLETTER)
    goal.metric.target = 5
    assert (await planning.patch_goal(goal.id, metric=goal.metric)).achieved_by == "system"


async def test_a_slow_read_does_not_land_on_a_goal_that_changed_meanwhile(planning, endpoint):
    goal = await planning.add_goal(**NEWSLETTER)
    endpoint.count = 500
    endpoint.answering.clear()
    reading = asyncio.create_task(planning.read_source(goal.id))

    async def asked():
        return len(endpoint.requests) == 2

    await until(asked)
    await planning.patch_goal(goal.id, metric={"source": "manual"})
    await planning.check_in(goal.id, 7)
    endpoint.answering.set()
    assert (await reading).metric.current == 7
    assert await planning.chart(goal.id) == [(TODAY, 7)]
