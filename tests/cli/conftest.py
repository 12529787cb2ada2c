import pytest

from rota.client import Client
from tests.support.commands import Cli


@pytest.fixture
def client(sqlite_stack):
    with Client(sqlite_stack.url) as connected:
        yield connected


@pytest.fixture
def rota(sqlite_stack):
    return Cli(sqlite_stack.url)


@pytest.fixture
def agent(client, workspace):
    return client.agents.create(name="Ada", workspace_id=workspace).agent.id
