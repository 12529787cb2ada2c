"""The shapes on the wire, through the real stack."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rota.api.schedules.v1.schedule_service_pb2 import GetScheduleRequest
from rota.api.schedules.v1.schedule_service_pb2_grpc import ScheduleServiceStub
from rota.wire_json import MAX_EXACT_INTEGER, to_json
from tests.gateway.harness import refusal
from tests.gateway.strategies import json_values, texts


def test_json_is_what_to_json_makes_of_the_grpc_reply(sqlite_stack, http, routine):
    created = http.post("/api/schedules", json=routine | {"policy": {"graceMs": 5_000}})
    assert created.status_code == 201
    schedule_id = created.json()["schedule"]["id"]
    native = ScheduleServiceStub(sqlite_stack.channel).GetSchedule(
        GetScheduleRequest(id=schedule_id)
    )
    reply = http.get(f"/api/schedules/{schedule_id}")
    assert reply.json() == to_json(native)
    assert '"nextRunAt":4070908800000,' in reply.text
    assert not [name for name in reply.headers if name.startswith(("grpc", "x-envoy"))]


def loses_digits(value):
    if isinstance(value, dict):
        return loses_digits(list(value.values()))
    if isinstance(value, list):
        return any(loses_digits(item) for item in value)
    return isinstance(value, int | float) and abs(value) > MAX_EXACT_INTEGER


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(json_values(texts.filter(lambda text: "\0" not in text)), st.booleans())
def test_json_of_your_own_comes_back_as_sent_or_is_refused(http, routine, value, escaped):
    body = json.dumps(
        routine | {"key": "k", "taskTemplate": {"own": [value]}}, ensure_ascii=escaped
    )
    created = http.post("/api/schedules", content=body)
    if loses_digits(value):
        assert created.status_code == 400
        assert "send it as a string" in created.text
        return
    schedule_id = created.json()["schedule"]["id"]
    schedule = http.get(f"/api/schedules/{schedule_id}").json()["schedule"]
    assert schedule["taskTemplate"]["own"] == [value]


def test_a_v1_record_is_bare_and_its_delete_has_no_body(http, workspace):
    created = http.post("/v1/tasks", json={"title": "Write", "workspaceId": workspace})
    assert (created.status_code, created.json()["dueOn"]) == (201, None)
    deleted = http.delete(f"/v1/tasks/{created.json()['id']}")
    assert (deleted.status_code, deleted.content) == (204, b"")
    assert "content-type" not in deleted.headers


def test_run_now_needs_no_body(http, routine):
    schedule_id = http.post("/api/schedules", json=routine).json()["schedule"]["id"]
    reply = http.post(f"/api/schedules/{schedule_id.replace(':', '%3A')}/run")
    assert (reply.status_code, reply.text) == (202, '{"ok":true}')


def test_a_patch_keeps_what_is_absent_and_clears_what_is_null(http, workspace):
    task = {"title": "Write", "workspaceId": workspace, "dueOn": "2027-01-04", "projectId": "p"}
    path = f"/v1/tasks/{http.post('/v1/tasks', json=task).json()['id']}"
    patched = http.patch(path, content=rb'{"due\u004fn": null, "colour": "red"}').json()
    assert (patched["dueOn"], patched["projectId"]) == (None, "p")
    assert http.patch(path, json=patched | {"title": "Read"}).json()["title"] == "Read"
    assert "names no field" in refusal(http.patch(path, json={"colour": 1}), 422, "invalid_body")


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["plain", "byte-order-mark"])
@pytest.mark.parametrize(
    "content_type", [None, "application/x-www-form-urlencoded", "text/plain", "application/grpc"]
)
def test_a_body_is_json_whatever_it_is_labelled(http, workspace, mark, content_type):
    body = mark + json.dumps(
        {"subject": "Привет 😀", "workspace_id": workspace}, ensure_ascii=False
    )
    headers = {"content-type": content_type} if content_type else {}
    message = http.post("/v1/messages", content=body, headers=headers).json()
    assert (message["subject"], message["workspaceId"]) == ("Привет 😀", workspace)


def test_other_programs_cookies_do_no_harm(http):
    assert http.get("/api/teams", headers={"cookie": "a=" + "b" * 30_000}).status_code == 200


# Apache HttpClient 5.4 offers TLS, and Java's own client h2c, without being asked to.
@pytest.mark.parametrize("protocol", ["TLS/1.2", "h2c", "websocket"])
def test_an_offer_to_upgrade_is_ignored(http, protocol):
    offer = {"connection": "Upgrade", "upgrade": protocol}
    assert http.get("/api/teams", headers=offer).status_code == 200


def test_a_request_id_is_kept_or_made(http):
    for path in ("/api/teams", "/nowhere"):
        assert http.get(path, headers={"x-request-id": "r-1"}).headers["x-request-id"] == "r-1"
        assert len(http.get(path).headers["x-request-id"]) == 36
