import pytest

from tests.schedules.api import body_of, refusal
from tests.support.waiting import eventually


def illegal(source, target):
    return 409, "illegal_schedule_transition", f"Illegal schedule transition {source} → {target}"


def test_pause_and_resume(api, ada):
    record = api.routine(agentId=ada)
    for _ in range(2):
        paused = body_of(api.act(record, "pause"))
        assert paused == {"schedule": record | {"status": "paused", "nextRunAt": None}}
    assert refusal(api.run(record)) == illegal("paused", "queued")
    for _ in range(2):
        assert body_of(api.act(record, "resume")) == {"schedule": record}


def test_run_now_keeps_the_next_fire(api, ada):
    record = api.routine(agentId=ada)
    for _ in range(2):
        assert body_of(api.run(record, requestId="once"), 202) == {"ok": True}
    eventually(lambda: api.get(record)["status"] == "idle")
    (run,) = api.history(record)
    after = api.get(record)
    assert (after["nextRunAt"], after["lastRunAt"]) == (record["nextRunAt"], run["firedAt"])


def test_a_running_routine_is_neither_run_nor_resumed(api):
    record = api.routine(agentId=api.agent(delivery="pull"))
    run = body_of(api.http.post("/api/runs", json={"scheduleId": record["id"]}), 202)["run"]
    eventually(lambda: api.ids(status="running") == [record["id"]])
    assert refusal(api.run(record)) == illegal("running", "queued")
    assert refusal(api.act(record, "resume")) == illegal("running", "idle")
    assert body_of(api.http.post(f"/api/runs/{run['id']}/cancel"))["run"]["status"] == "interrupted"


def test_an_error_stays_until_its_cause_is_mended(api, ada):
    record = api.routine(agentId=ada)
    api.http.delete(f"/api/agents/{ada}")
    api.run_to_the_end(record)
    halted = api.get(record)
    assert (halted["status"], halted["lastError"]) == ("error", 'The agent "Ada" is archived.')
    assert refusal(api.act(record, "resume")) == illegal("error", "idle")
    assert refusal(api.run(record)) == illegal("error", "queued")
    api.patched(record, agentId=api.agent())
    assert body_of(api.act(record, "resume"))["schedule"]["status"] == "idle"


def test_deleting_a_routine_leaves_its_task(api, ada):
    record = api.routine(agentId=ada)
    api.run_to_the_end(record)
    task = api.history(record)[0]["taskId"]
    encoded = record["id"].replace(":", "%3A")
    assert api.http.delete(f"/api/schedules/{encoded}").text == '{"ok":true}'
    assert api.ids() == []
    assert body_of(api.http.get(f"/v1/tasks/{task}"))["scheduleId"] == record["id"]


REQUESTS = [
    ("PATCH", "", {"action": "pause"}),
    ("PATCH", "", {"patch": {"label": "x"}}),
    ("DELETE", "", None),
    ("POST", "/run", None),
]


@pytest.mark.parametrize("unknown", ["clawboo-routine:nope", "nope", "other:1"])
def test_an_unknown_schedule(api, unknown):
    for method, suffix, body in [*REQUESTS, ("GET", "", None), ("GET", "/runs", None)]:
        response = api.http.request(method, f"/api/schedules/{unknown}{suffix}", json=body)
        assert refusal(response) == (404, "unknown_schedule", f'Unknown schedule "{unknown}"')


def test_writes_to_a_disconnected_gateway(api):
    for method, suffix, body in REQUESTS:
        url = f"/api/schedules/openclaw-gateway-cron:job{suffix}"
        response = api.http.request(method, url, json=body)
        assert refusal(response) == (503, "schedule_source_unavailable", "gateway_disconnected")
