import uuid

import pytest

from tests.schedules.api import Api


@pytest.fixture
def api(stack, workspace):
    return Api(stack.http, workspace)


@pytest.fixture
def team(api):
    return api.team()


@pytest.fixture
def ada(api, team):
    """The id of an agent named Ada, on `team`."""
    return api.agent(id=f"ada-{uuid.uuid4().hex}", name="Ada", teamId=team)
