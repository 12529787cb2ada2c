import pytest

from tests.inbox.harness import running_inbox


@pytest.fixture
async def inbox(settings, clock):
    async with running_inbox(settings, clock) as inbox:
        yield inbox
