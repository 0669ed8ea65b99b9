"""What a command does not need, it does not load."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("modules", "unneeded"),
    [
        ("bot.cli.main", "asyncio pydantic"),
        ("bot.cli.settings, storage.backups", "aiohttp sqlalchemy"),
        ("bot.cli.admin, bot.cli.audit, bot.cli.doctor", "botbuilder sqlalchemy"),
        ("bot.cli.main, bot.cli.serve", "alembic icalendar jinja2 prometheus_client psycopg rich"),
    ],
)
def test_heavy_libraries_stay_unloaded(modules, unneeded):
    program = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) & set(unneeded.split()) == set()
