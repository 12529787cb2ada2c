import pytest

from rota.errors import Forbidden, NotFound, Unauthenticated
from tests.inbox.harness import write_keys
from tests.planning.harness import filing, measured, titles


@pytest.fixture
def connections():
    return {"internal_token": ("service",)}


@pytest.fixture
def planning_settings(planning_settings):
    write_keys(
        planning_settings,
        admin={"role": "admin"},
        reader={"role": "read"},
        acme={"role": "write", "workspace": "acme"},
        ada={"role": "agent", "workspace": "acme", "agent": "ada"},
    )
    return planning_settings


async def refused(error, *calls):
    for call in calls:
        with pytest.raises(error):
            await call


async def test_a_bound_key_reaches_only_its_workspace(planning):
    admin, acme = planning.using("admin"), planning.using("acme")
    goal, task = await admin.add_goal("foreign", **measured()), await admin.add_task("foreign")
    for add, listed in [(acme.add_goal, acme.goals), (acme.add_task, acme.tasks)]:
        assert (await add("own")).workspace_id == "acme"
        page = await listed()
        assert (titles(page.items), page.total) == (["own"], 1)
        await refused(Forbidden, add(workspace_id="default"), listed(workspace_id="default"))
    await refused(
        NotFound,
        acme.goal(goal.id),
        acme.patch_goal(goal.id, title="Mine"),
        acme.patch_goal(goal.id, parent_goal_id=None),
        acme.delete_goal(goal.id),
        acme.readings(goal.id),
        acme.check_in(goal.id, 1),
        acme.read_source(goal.id),
        acme.task(task.id),
        acme.patch_task(task.id, title="Mine"),
        acme.delete_task(task.id),
    )


async def test_readers_and_agents_read_plans_and_change_no_goal(planning):
    acme = planning.using("acme")
    goal, task = await acme.add_goal(**measured()), await acme.add_task(assignee_worker_id="ada")
    for caller in (planning.using("reader"), planning.using("ada")):
        assert (await caller.goal(goal.id), await caller.task(task.id)) == (goal, task)
        assert await caller.chart(goal.id) == []
        await refused(
            Forbidden,
            caller.add_goal(),
            caller.patch_goal(goal.id, status="achieved"),
            caller.delete_goal(goal.id),
            caller.check_in(goal.id, 1),
            caller.read_source(goal.id),
            caller.delete_task(task.id),
        )
    reader = planning.using("reader")
    await refused(Forbidden, reader.add_task(), reader.patch_task(task.id, status="done"))
    await refused(Unauthenticated, planning.goals(), planning.tasks())


async def test_an_agent_files_tasks_and_updates_its_own(planning):
    ada = planning.using("ada")
    own = await ada.add_task(assignee_worker_id="ada", created_via="api")
    assert (own.workspace_id, own.created_via) == ("acme", "agent")
    assert (await ada.patch_task(own.id, status="done")).status == "done"
    for worker in ("bo", ""):
        other = await ada.add_task(assignee_worker_id=worker)
        await refused(Forbidden, ada.patch_task(other.id, assignee_worker_id="ada"))


async def test_only_a_service_files_runs_and_ticks_the_sweep(planning):
    admin = planning.using("admin")
    await refused(Forbidden, admin.file(filing()), admin.sweep(), admin.look_up())
    assert await planning.using("service").file(filing()) == []
