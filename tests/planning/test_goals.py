import pytest

from rota.clock import MINUTE
from rota.errors import InvalidBody, NotFound
from rota_planning.goals import actions
from tests.planning.harness import (
    filing,
    for_worker,
    measured,
    outcome_of,
    statements,
    titles,
)


@pytest.fixture
def connections():
    return {"time_zone": "Europe/Berlin"}


async def test_a_new_goal_has_its_defaults(planning):
    goal = await planning.add_goal()
    assert goal == await planning.goal(goal.id)
    assert (goal.horizon, goal.status, goal.time_zone) == ("quarter", "active", "Europe/Berlin")
    assert not any(map(goal.HasField, ("metric", "pace", "target", "achieved_at")))


async def test_each_rule_holds_on_patch_as_on_create(planning):
    goal, foreign = await planning.add_goal(), await planning.add_goal(workspace_id="other")
    for fields, cause in [
        ({"title": ""}, "title is required"),
        ({"horizon": "decade"}, "horizon must be one of day, week"),
        ({"time_zone": "Mars/Base"}, "timeZone must be an IANA time zone"),
        ({"metric": measured()["metric"]}, "needs startsOn and endsOn"),
        (measured(ends_on="2031-01-14"), "endsOn 2031-01-14 is before startsOn"),
        (measured("twitter"), "metric.source must be one of"),
        (measured(unit=""), "metric.unit is required"),
        (measured(target=None), "metric.target is required"),
        (measured(target=1e300), "metric.target must be between"),
        (measured(newsletter_id="weekly"), "only for the source newsletter.subscribers"),
        (measured("newsletter.subscribers", newsletter_id="nope"), '"nope" is not among'),
        ({"assignee_worker_id": "ada"}, r"needs a measurable target \(count \+ categories\)"),
        (for_worker(count=0), "target.count must be at least 1"),
        (for_worker(categories=[" "]), "target.categories must name"),
        ({"parent_goal_id": "missing"}, "is not a goal of this workspace"),
        ({"parent_goal_id": foreign.id}, "is not a goal of this workspace"),
    ]:
        with pytest.raises(InvalidBody, match=cause):
            await planning.add_goal(**fields)
        with pytest.raises(InvalidBody, match=cause):
            await planning.patch_goal(goal.id, **fields)
    assert list((await planning.goals()).items) == [goal, foreign]


async def test_a_patch_cannot_clear_what_a_rule_needs(planning):
    goal = await planning.add_goal(**measured(), **for_worker())
    for fields in ({"ends_on": None}, {"target": None}, {"metric": {"target": None}}):
        with pytest.raises(InvalidBody):
            await planning.patch_goal(goal.id, **fields)
    bare = await planning.patch_goal(
        goal.id, metric=None, ends_on=None, target=None, assignee_worker_id=None
    )
    assert not any(map(bare.HasField, ("metric", "pace", "target", "ends_on")))


async def test_metric_and_target_are_merged_key_by_key(planning):
    goal = await planning.add_goal(**measured(start=5), **for_worker())
    await planning.check_in(goal.id, 20)
    goal = await planning.patch_goal(goal.id, metric={"target": 50}, target={"count": 3})
    metric = goal.metric
    assert (metric.target, metric.start, metric.current, metric.unit) == (50, 5, 20, "things")
    assert (goal.target.count, goal.target.categories) == (3, ["education"])
    assert (await planning.patch_goal(goal.id, metric={"start": None})).metric.start == 0
    with pytest.raises(InvalidBody, match="names no field that can be changed"):
        await planning.patch_goal(goal.id, metric={"current": 99})


async def test_a_parent_cannot_make_a_cycle(planning):
    top = await planning.add_goal()
    middle = await planning.add_goal(parent_goal_id=top.id)
    bottom = await planning.add_goal(parent_goal_id=middle.id)
    for parent in (top, bottom):
        with pytest.raises(InvalidBody, match="would make a cycle"):
            await planning.patch_goal(top.id, parent_goal_id=parent.id)
    assert (await planning.patch_goal(bottom.id, parent_goal_id=top.id)).parent_goal_id == top.id


async def test_achieving_by_hand_stamps_once_and_going_back_clears(planning, clock):
    goal = await planning.add_goal()
    achieved = await planning.patch_goal(goal.id, status="Achieved")
    assert (achieved.achieved_by, achieved.achieved_at.ToMilliseconds()) == ("user", clock())
    clock.advance(MINUTE)
    again = await planning.patch_goal(goal.id, status="achieved")
    assert again.achieved_at == achieved.achieved_at
    active = await planning.patch_goal(goal.id, status="active")
    assert not any(map(active.HasField, ("achieved_by", "achieved_at")))


async def test_lowering_the_bar_to_what_is_done_achieves_the_goal(planning):
    mine, adas = await planning.add_goal(**measured()), await planning.add_goal(**for_worker())
    await planning.check_in(mine.id, 40)
    await planning.settle(outcome_of((await planning.begin_shift())[0], {"education": 4}))
    assert (await planning.patch_goal(mine.id, metric={"target": 40})).achieved_by == "system"
    assert (await planning.patch_goal(adas.id, target={"count": 4})).achieved_by == "ada"
    assert (await planning.patch_goal(mine.id, status="active")).status == "active"


async def test_deleting_a_goal_unlinks_its_tasks_and_milestones(planning):
    goal = await planning.add_goal(**measured())
    await planning.check_in(goal.id, 1)
    milestone = await planning.add_goal(parent_goal_id=goal.id)
    task = await planning.add_task(goal_id=goal.id)
    await planning.delete_goal(goal.id)
    assert not (await planning.goal(milestone.id)).HasField("parent_goal_id")
    assert not (await planning.task(task.id)).HasField("goal_id")
    for call in (planning.goal, planning.readings, planning.delete_goal):
        with pytest.raises(NotFound):
            await call(goal.id)


async def test_a_request_id_returns_the_first_goal(planning):
    first = await planning.add_goal("First", request_id="r1")
    assert await planning.add_goal("Second", request_id="r1") == first
    assert (await planning.add_goal(request_id="r1", workspace_id="other")).id != first.id


async def test_the_list_is_filtered_and_paged(planning):
    year = await planning.add_goal("year", horizon="year", project_id="site")
    await planning.add_goal("ada's", parent_goal_id=year.id, **for_worker())
    await planning.add_goal("dropped", status="dropped", workspace_id="other")
    for filters, expected in [
        ({"workspace_id": "other"}, ["dropped"]),
        ({"status": "ACTIVE"}, ["year", "ada's"]),
        ({"horizon": "year"}, ["year"]),
        ({"assignee_worker_id": "ada"}, ["ada's"]),
        ({"assignee_worker_id": "none"}, ["year", "dropped"]),
        ({"project_id": "site"}, ["year"]),
        ({"parent_goal_id": year.id}, ["ada's"]),
        ({"offset": 1, "limit": 1}, ["ada's"]),
    ]:
        assert titles((await planning.goals(**filters)).items) == expected, filters
    rest = await planning.goals(page_token=(await planning.goals(limit=2)).next_page_token)
    assert (titles(rest.items), rest.total) == (["dropped"], 3)


async def test_listing_goals_with_pace_takes_two_queries_however_many(planning):
    for number in range(1, 21):
        await planning.check_in((await planning.add_goal(**measured())).id, number)
    with statements() as seen:
        page = await planning.goals()
    assert [goal.pace.projected for goal in page.items] == list(range(1, 21))
    assert len(seen) == 2


async def test_a_goal_with_many_links_is_deleted_in_steps(planning, monkeypatch):
    monkeypatch.setattr(actions, "UNLINKED_AT_ONCE", 2)
    goal = await planning.add_goal()
    await planning.file(*(filing(goal_id=goal.id) for _ in range(5)))
    for _ in range(3):
        await planning.add_goal(parent_goal_id=goal.id)
    with statements() as seen:
        await planning.delete_goal(goal.id)
    assert sum(sql.startswith('UPDATE "tasks"') for sql in seen) == 3
    assert [task.goal_id for task in (await planning.tasks()).items] == [""] * 5
    assert [each.parent_goal_id for each in (await planning.goals()).items] == [""] * 3
