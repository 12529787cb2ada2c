"""Each limit, from both sides."""

import json
import socket

import pytest

from rota.inputs import MAX_BODY_BYTES
from tests.gateway.harness import refusal


def padded(workspace, size):
    return json.dumps({"title": "Write", "workspaceId": workspace}).encode().ljust(size)


def test_a_body_may_have_2_mb(http, workspace):
    assert http.post("/v1/tasks", content=padded(workspace, MAX_BODY_BYTES)).status_code == 201


@pytest.mark.parametrize("size", [MAX_BODY_BYTES + 1, 5 * MAX_BODY_BYTES])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_larger_body_is_413(http, workspace, size, chunked):
    body = padded(workspace, size)
    refusal(
        http.post("/v1/tasks", content=iter([body]) if chunked else body), 413, "body_too_large"
    )


def test_a_huge_body_is_refused_before_it_is_sent(sqlite_stack):
    with socket.create_connection(("127.0.0.1", sqlite_stack.port), timeout=30) as connection:
        connection.sendall(
            b"POST /api/teams HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n"
        )
        assert connection.recv(1024).startswith(b"HTTP/1.1 413")


def test_huge_headers_are_refused_in_the_envelope(http):
    refusal(http.get("/api/teams", headers={"x-big": "a" * 70_000}), 413, "body_too_large")


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


def test_a_body_may_be_32_levels_deep(http, routine):
    created = http.post("/api/schedules", json=routine | {"taskTemplate": nested(31)})
    schedule = http.get(f"/api/schedules/{created.json()['schedule']['id']}").json()["schedule"]
    assert schedule["taskTemplate"]["a"] == nested(30)


@pytest.mark.parametrize(
    "body", [json.dumps({"taskTemplate": nested(32)}), "[" * 1_000_000], ids=["33", "1000000"]
)
def test_a_deeper_body_is_refused(http, body):
    reply = http.post("/api/schedules", content=body)
    assert refusal(reply, 400, "invalid_body") == "The body is nested more than 32 levels deep"


@pytest.mark.parametrize(
    ("field", "limit"), [("projectId", 128), ("title", 500), ("description", 100_000)]
)
def test_text_is_limited_in_characters(stack, workspace, field, limit):
    task = {"title": "Write", "workspaceId": workspace}
    assert stack.http.post("/v1/tasks", json=task | {field: "😀" * limit}).status_code == 201
    reply = stack.http.post("/v1/tasks", json=task | {field: "a" * (limit + 1)})
    assert field in refusal(reply, 422, "invalid_body")


@pytest.mark.parametrize(
    ("field", "limit", "code"),
    [("key", 128, "invalid_body"), ("label", 500, "invalid_body"), ("cronSpec", 500, None)],
)
def test_a_routines_text_is_limited(http, routine, field, limit, code):
    reply = http.post("/api/schedules", json=routine | {field: "1" * (limit + 1)})
    assert str(limit) in refusal(reply, 400, code or reply.json()["code"])


def test_a_batch_is_limited(http, routine):
    reply = http.post("/api/schedules/batch", json={"schedules": [routine] * 1_001})
    assert "1,000" in refusal(reply, 400, "invalid_body")


def test_a_page_is_limited(http):
    assert http.get("/v1/tasks?limit=1000").status_code == 200
    assert "1,000" in refusal(http.get("/v1/tasks?limit=1001"), 422, "invalid_body")


def test_nul_is_refused_wherever_it_is(stack):
    for reply in (
        stack.http.post("/v1/tasks", json={"title": "a\0"}),
        stack.http.get("/v1/tasks/a%00"),
        stack.http.get("/v1/tasks?projectId=a%00"),
    ):
        assert "NUL" in refusal(reply, 422, "invalid_body")


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999", '"Infinity"'])
def test_a_number_must_be_finite(http, number):
    reply = http.post("/v1/goals", content=f'{{"metric": {{"target": {number}}}}}')
    assert "finite" in refusal(reply, 422, "invalid_body")
