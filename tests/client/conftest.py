import pytest

from rota.client import Client
from tests.client.receiver import Receiver


@pytest.fixture
def client(sqlite_stack):
    with Client(sqlite_stack.url) as connected:
        yield connected


@pytest.fixture
def agent(client, workspace):
    """The id of an agent that a runner serves."""
    return client.agents.create(name="Ada", delivery="pull", workspace_id=workspace).agent.id


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening
