"""One envelope, whoever refuses."""

import socket
from http.client import HTTPResponse

import pytest

from tests.gateway.harness import gateway, refusal

EITHER_API = pytest.mark.parametrize(
    ("path", "bad_input"), [("/api/teams", 400), ("/v1/tasks", 422)]
)


@EITHER_API
def test_bad_input_has_its_apis_status(http, path, bad_input):
    assert "JSON" in refusal(http.post(path, content="name=Ada"), bad_input, "invalid_body")
    assert "UTF-8" in refusal(http.post(path, content=b'"\xe9"'), bad_input, "invalid_body")
    assert "limit" in refusal(http.get(f"{path}?limit=abc"), bad_input, "invalid_body")
    assert "required" in refusal(http.post(path), bad_input, "invalid_body")


@pytest.mark.parametrize("query", ["workspaceId=Привет", "workspaceId=a b", "workspaceId=a#b"])
def test_a_url_that_is_not_encoded_is_told_so(sqlite_stack, query):
    # Over a bare socket, since httpx would encode what curl sends as it was typed.
    with socket.create_connection(("127.0.0.1", sqlite_stack.port)) as connection:
        connection.sendall(f"GET /api/teams?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        with HTTPResponse(connection) as reply:
            reply.begin()
            assert reply.status == 400
            assert b"percent-encode" in reply.read()


def test_a_wrong_type_names_its_field(http, routine):
    reply = http.post("/api/schedules", json=routine | {"cronSpec": 5})
    assert refusal(reply, 400, "invalid_body") == "cronSpec must be a string, not a number"


def test_a_services_error_keeps_its_code_and_text(http):
    reply = http.get("/api/schedules/clawboo-routine:%C3%A9%20%25%22")
    assert refusal(reply, 404, "unknown_schedule") == 'Unknown schedule "clawboo-routine:é %""'


@pytest.mark.parametrize(
    "path", ["/nowhere", "/api", "/v1/nowhere", "/rota.api.schedules.v1.TeamService/ListTeams"]
)
def test_an_unknown_path_is_404(http, path):
    refusal(http.post(path, json={}), 404, "not_found")


@pytest.mark.parametrize(
    ("path", "allow"),
    [("/api/teams", "GET, POST"), ("/v1/goals/g", "DELETE, GET, PATCH"), ("/healthz", "GET")],
)
def test_a_wrong_method_is_405(http, path, allow):
    reply = http.put(path)
    refusal(reply, 405, "method_not_allowed")
    assert reply.headers["allow"] == allow


def test_a_service_that_is_down_is_503_and_the_others_go_on(sqlite_stack, tmp_path):
    with gateway(sqlite_stack, tmp_path, planning_address=f"unix:{tmp_path}/absent") as http:
        refusal(http.get("/v1/tasks"), 503, "unavailable")
        refusal(http.get("/console"), 503, "unavailable")
        assert refusal(http.get("/readyz"), 503, "unavailable") == "Not answering: planning"
        assert http.get("/v1/messages").status_code == 200
