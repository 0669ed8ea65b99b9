"""The `gpudibs` command, typed in an admin's shell."""

import asyncio
from typing import NamedTuple

from typer.testing import CliRunner

from bot.cli.main import app
from bot.cli.settings import SECRET_VARIABLE


class Ran(NamedTuple):
    status: int
    out: str
    err: str


async def gpudibs(settings_file, *arguments, secret=None):
    """On a thread, so that the test's own server can answer it."""
    words = [*map(str, arguments), "--settings", str(settings_file)]
    result = await asyncio.to_thread(
        CliRunner().invoke, app, words, env={SECRET_VARIABLE: secret}, catch_exceptions=False
    )
    return Ran(result.exit_code, result.stdout.strip(), result.stderr)
