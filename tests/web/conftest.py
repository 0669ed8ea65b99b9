import aiohttp
import pytest

from tests.support.pages import site as open_site


@pytest.fixture
async def site(tmp_path):
    async with open_site(tmp_path) as opened:
        yield opened


@pytest.fixture
async def get():
    """The response, with its body as `words`."""
    async with aiohttp.ClientSession() as http:

        async def fetch(url, status=200):
            async with http.get(url) as response:
                response.words = await response.text()
                assert response.status == status, response.words[-600:]
                return response

        yield fetch
