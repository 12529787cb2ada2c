import pytest

from tests.gateway.lua import Lua


@pytest.fixture(scope="session")
def lua(tmp_path_factory):
    return Lua(tmp_path_factory.mktemp("lua"))


@pytest.fixture
def http(sqlite_stack):
    return sqlite_stack.http


@pytest.fixture
def agent(http, workspace):
    return http.post("/api/agents", json={"name": "Ada", "workspaceId": workspace}).json()["agent"]


@pytest.fixture
def routine(agent):
    """The body that creates a routine, which is not due while the tests run."""
    return {
        "source": "clawboo-routine",
        "domain": "team-task",
        "agentId": agent["id"],
        "cronSpec": "once@2099-01-01T00:00:00Z",
    }
