from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

from tests.support.fake_teams import FakeTeams
from tests.support.lab import Lab
from tests.support.postgres import throwaway_postgres
from tests.support.server import Server
from tests.support.slurm import slurm, slurm_daemons  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_socket(monkeypatch):
    """So that no agent or `dibs` that a test starts can meet one that really runs on this machine."""
    with TemporaryDirectory() as folder:  # short, as a socket's path must be
        monkeypatch.setenv("GPUDIBS_SOCKET", f"{folder}/agent.sock")
        yield


@pytest.fixture(scope="session")
def running_postgres():
    with throwaway_postgres() as server:
        yield server


@pytest.fixture
def postgres(running_postgres):
    yield running_postgres
    running_postgres.drop_used()


@pytest.fixture
def new_database():
    """Gives the location of an empty one, or None for the usual SQLite file."""
    return lambda: None


@pytest.fixture
def make_lab(tmp_path_factory, new_database):
    labs = []

    def make(*args, **settings):
        labs.append(Lab(tmp_path_factory.mktemp("lab"), *args, database=new_database(), **settings))
        return labs[-1]

    yield make
    for lab in labs:
        lab.close()
    assert [unread for lab in labs for unread in lab.unread()] == []


@pytest.fixture
def lab(make_lab):
    return make_lab()


@pytest.fixture
async def teams():
    async with FakeTeams() as teams:
        yield teams


@pytest.fixture
async def server(tmp_path, teams, new_database):
    server = Server(tmp_path, teams, database=new_database())
    await server.start()
    yield server
    await server.stop()
