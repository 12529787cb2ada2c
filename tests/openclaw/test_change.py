import pytest

from tests.openclaw.api import SOURCE, body_of, refusal


def test_a_paused_job_is_listed_and_can_be_resumed(api):
    job = api.create()

    paused = api.update(job, action="pause")

    assert paused == job | {"status": "paused", "nextRunAt": None}
    assert paused in api.listing(status="paused")["schedules"]
    assert api.update(job, action="resume") == job


def test_a_new_cadence_keeps_the_zone_and_a_new_zone_keeps_the_cadence(api):
    job = api.create(timeZone="Europe/Berlin", label="Report")

    def spec_after(**patch):
        return api.update(job, patch=patch)["cronSpec"]

    assert spec_after(cronSpec="0 8 29 2 *") == "0 8 29 2 *@tz:Europe/Berlin"
    assert spec_after(timeZone="Asia/Tokyo") == "0 8 29 2 *@tz:Asia/Tokyo"
    assert spec_after(timeZone=None) == "0 8 29 2 *@tz:UTC"
    assert api.get(job)["label"] == "Report"


def test_a_payload_is_merged_and_can_change_kind(api, operator):
    job = api.create(agentId="main", payload={"message": "Old", "timeoutSeconds": 60})

    def payload_after(payload):
        assert api.update(job, patch={"payload": payload, "label": "New"})["label"] == "New"
        return operator.call("cron.get", id=job["sourceScheduleId"])["payload"]

    assert payload_after({"message": "New"}).items() >= {("message", "New"), ("timeoutSeconds", 60)}
    assert payload_after({"kind": "systemEvent", "text": "Ping"})["text"] == "Ping"
    assert payload_after(None)["message"] == "New"


@pytest.mark.parametrize(
    ("patch", "code"),
    [
        ({"label": "New", "cronSpec": "61 * * * *"}, "invalid_cron_spec"),
        ({"label": "New", "cronSpec": "0 0 30 2 *"}, "invalid_cron_spec"),
        ({"label": "New", "payload": {"kind": "command", "argv": ["true"]}}, "invalid_body"),
        ({"label": "New", "policy": {"maxAttempts": 2}}, "invalid_body"),
        ({"label": "New", "agentId": None}, "invalid_body"),
        ({"label": "New", "agentId": "Помощник"}, "invalid_body"),
    ],
)
def test_a_refused_patch_changes_nothing(api, patch, code):
    job = api.create()

    assert refusal(api.try_update(job, patch=patch)) == (400, code)
    assert api.get(job) == job


def test_a_deleted_job_is_gone(api):
    job = api.create()

    assert body_of(api.try_delete(job), 200) == {"ok": True}
    assert job["id"] not in api.ids()


def test_an_unknown_job_is_not_found(api):
    missing = {"id": f"{SOURCE}:missing"}
    path = f"/api/schedules/{missing['id']}"

    replies = api.try_each_write(missing) | {"runs": api.http.get(f"{path}/runs")}

    del replies["create"]
    for reply in [*replies.values(), api.http.get(path)]:
        expected = {"error": f'Unknown schedule "{SOURCE}:missing"', "code": "unknown_schedule"}
        assert body_of(reply, 404) == expected


def test_the_gateways_own_jobs_are_protected(api):
    schedules = api.listing(source=SOURCE)["schedules"]
    (heartbeat,) = (one for one in schedules if one["label"] == "heartbeat-main")

    for reply in (api.try_update(heartbeat, action="resume"), api.try_delete(heartbeat)):
        assert refusal(reply) == (403, "unsupported_schedule_write")


def test_the_gateways_limit_on_writes_says_when_to_retry(api, network):
    job = api.create()

    replies = [api.try_update(job, action="resume") for _ in range(31)]
    network.drop_connections()

    assert refusal(replies[-1]) == (429, "rate_limited")
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 60
