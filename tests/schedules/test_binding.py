from concurrent.futures import ThreadPoolExecutor

from tests.schedules.api import LATER, body_of, refusal


def owned(owner, task):
    text = f'Already scheduled by "{owner}" (team task {task}) — never retry this refusal'
    return 409, "duplicate_firing_owner", text


def scheduled_by(api, task):
    return body_of(api.http.get(f"/v1/tasks/{task}"))["scheduledBy"]


def test_binding_stamps_the_task_and_deleting_releases_it(api, ada):
    task = api.task()
    record = api.routine(agentId=ada, cronSpec=LATER, teamTaskId=task)
    assert (record["teamTaskId"], scheduled_by(api, task)) == (task, "clawboo")
    api.http.delete(f"/api/schedules/{record['id']}")
    assert scheduled_by(api, task) == "manual"
    assert api.routine(agentId=ada, cronSpec=LATER, teamTaskId=task)["teamTaskId"] == task


def test_a_bound_routine_cannot_recur(api, ada):
    task = api.task()
    refused = (
        400,
        "bound_recurring_schedule",
        f'A recurring schedule ("0 9 * * *") cannot bind to existing team task {task} — a bound '
        "task is claimable once, so use a one-shot (once@<iso>) spec",
    )
    assert refusal(api.create(agentId=ada, cronSpec="0 9 * * *", teamTaskId=task)) == refused
    record = api.routine(agentId=ada, cronSpec=LATER, teamTaskId=task)
    assert refusal(api.patch(record, cronSpec="0 9 * * *")) == refused


def test_a_team_routine_binds_no_task(api, team):
    response = api.create(target="team", teamId=team, cronSpec=LATER, teamTaskId=api.task())
    assert refusal(response)[:2] == (400, "invalid_routine_target")


def test_another_engines_task_is_refused(api, ada):
    task = api.task(scheduledBy="openclaw")
    assert refusal(api.create(agentId=ada, cronSpec=LATER, teamTaskId=task)) == owned(
        "openclaw", task
    )
    assert api.ids() == []


def test_an_unknown_task_or_another_workspaces_is_not_found(api, ada):
    for task in ("nope", api.task(workspaceId=f"{api.workspace}-2")):
        response = api.create(agentId=ada, cronSpec=LATER, teamTaskId=task)
        assert refusal(response)[:2] == (404, "unknown_schedule")


def test_one_of_several_racing_binds_wins(api, ada):
    task = api.task()
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(
            lambda _: api.create(agentId=ada, cronSpec=LATER, teamTaskId=task), range(6)
        )
    losers = [refusal(reply) for reply in replies if reply.status_code != 201]
    assert losers == [owned("clawboo", task)] * 5
    assert (len(api.ids()), scheduled_by(api, task)) == (1, "clawboo")


def test_a_key_or_a_request_id_makes_a_bind_repeatable(api, ada):
    for repeat in ({"key": "k"}, {"requestId": "r"}):
        fields = {"agentId": ada, "cronSpec": LATER, "teamTaskId": api.task(), **repeat}
        assert api.routine(**fields) == api.routine(**fields)


def test_run_now_takes_the_task_and_spends_the_routine(api, ada):
    task = api.task()
    record = api.routine(agentId=ada, cronSpec=LATER, teamTaskId=task)
    api.run_to_the_end(record)
    assert [(run["status"], run["taskId"]) for run in api.history(record)] == [("succeeded", task)]
    assert api.get(record)["nextRunAt"] is None
    assert api.http.get("/v1/tasks", params={"workspaceId": api.workspace}).json()["total"] == 1
