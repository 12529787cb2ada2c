import pytest

from tests.support.world import World


@pytest.fixture
async def world(settings, clock):
    async with World(settings, clock) as running:
        await running.step()
        yield running


@pytest.fixture
async def board(world):
    """A world whose agent `ada` takes its tasks from the board."""
    await world.agent()
    return world


@pytest.fixture
async def pull(world):
    """A world whose agent `ada` has a runner."""
    await world.agent(delivery="pull")
    return world
