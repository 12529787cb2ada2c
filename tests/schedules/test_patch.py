from concurrent.futures import ThreadPoolExecutor

from tests.schedules.api import refusal
from tests.support.clock import at

NEEDS = "body needs { action: 'pause' | 'resume' } or { patch }"


def test_a_new_cadence_rearms_but_leaves_a_pause_alone(api, ada):
    record = api.routine(agentId=ada, timeZone="Asia/Tokyo")
    assert api.patched(record, cronSpec="at:2098-01-01T09:00")["nextRunAt"] == at(
        "2098-01-01T00:00Z"
    )
    api.act(record, "pause")
    changed = api.patched(record, cronSpec="0 8 * * 1-5")
    assert (changed["status"], changed["nextRunAt"]) == ("paused", None)


def test_an_absent_key_stays_and_null_clears(api, ada):
    template = {"description": "Old", "priority": 2, "mine": [1, {"a": None}]}
    policy = {"overlap": "queue", "maxAttempts": 3}
    record = api.routine(agentId=ada, label="L", taskTemplate=template, policy=policy)
    api.patched(
        record,
        taskTemplate={"description": "New", "priority": None},
        policy={"overlap": None, "timeoutMs": 5000},
    )
    changed = api.get(record)
    assert changed["taskTemplate"] == {"description": "New", "mine": [1, {"a": None}]}
    assert (changed["label"], changed["policy"]) == ("L", {"maxAttempts": 3, "timeoutMs": 5000})
    cleared = api.patched(record, label=None, policy=None, taskTemplate=None)
    assert not {"label", "policy", "description"} & cleared.keys()


def test_racing_patches_of_different_keys_all_land(api, ada):
    record = api.routine(agentId=ada)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: api.patched(record, taskTemplate={f"k{n}": n}), range(16)))
    assert api.get(record)["taskTemplate"] == {f"k{n}": n for n in range(16)}


def test_a_routine_is_pointed_at_another_team_and_back(api, ada, team):
    record, other = api.routine(agentId=ada), api.team()
    moved = api.patched(record, target="team", teamId=other, agentId=None)
    assert (moved["target"], moved["teamId"], moved["agentId"]) == ("team", other, "")
    back = api.patched(record, target="agent", agentId=ada)
    assert (back["target"], back["teamId"], back["agentId"]) == ("agent", team, ada)


def test_a_target_is_checked_as_on_create(api, ada):
    record = api.routine(agentId=ada)
    stranger, archived = api.agent(workspaceId=f"{api.workspace}-2"), api.agent()
    api.http.delete(f"/api/agents/{archived}")
    for patch in (
        {"teamId": api.team()},
        {"agentId": stranger},
        {"agentId": archived},
        {"agentId": None},
    ):
        assert refusal(api.patch(record, **patch))[:2] == (400, "invalid_routine_target")
    assert api.get(record)["agentId"] == ada


def test_a_body_needs_an_action_or_a_patch(api, ada):
    url = f"/api/schedules/{api.routine(agentId=ada)['id']}"
    for body in (
        {},
        {"action": "stop"},
        {"label": "x"},
        {"action": "pause", "patch": {"label": "x"}},
    ):
        assert refusal(api.http.patch(url, json=body)) == (400, "invalid_body", NEEDS)
    assert refusal(api.http.patch(url, json={"patch": {"lable": "x"}}))[:2] == (400, "invalid_body")


def test_a_bad_cadence_changes_nothing(api, ada):
    record = api.routine(agentId=ada)
    status, code, error = refusal(api.patch(record, cronSpec="soon", label="New"))
    assert (status, code) == (400, "invalid_cron_spec")
    assert error.startswith('Invalid cron spec "soon": ')
    assert "label" not in api.get(record)


def test_events_name_what_changed(api, ada):
    record = api.routine(agentId=ada)
    for _ in range(2):
        api.patched(record, label="New")
    events = api.http.get(f"/api/schedules/{record['id']}/events").json()["events"]
    assert [(event["kind"], event["actor"], event["detail"]) for event in events] == [
        ("changed", "anonymous", "label"),
        ("created", "anonymous", None),
    ]
