import pytest

from bot.cli import serve
from bot.web import control, server
from tests.guards.doors import Guarded


@pytest.fixture
async def guarded(tmp_path, teams, monkeypatch):
    """A server with every part turned on. It notes the routes that it really serves, so that none is left out."""
    lab = Guarded(tmp_path, teams)

    def listen(routes, *where):
        lab.routes += (routes := list(routes))
        return server.listen(routes, *where)

    for module in serve, control:
        monkeypatch.setattr(module, "listen", listen)
    await lab.start()
    yield lab
    await lab.stop()
