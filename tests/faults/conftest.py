import pytest

from tests.faults.lab_in_time import LivingServer
from tests.faults.process import Bot


@pytest.fixture
async def bot(tmp_path, teams):
    """Not started yet."""
    async with Bot(tmp_path, teams) as bot:
        yield bot


@pytest.fixture
async def living(tmp_path, teams):
    server = LivingServer(tmp_path, teams)
    await server.start()
    yield server
    teams.heal()
    await server.stop()
