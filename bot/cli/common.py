"""What the subcommands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

SettingsFile = Annotated[
    Path | None,
    typer.Option("--settings", envvar="GPUDIBS_SETTINGS", help="The settings file.", show_default="./gpudibs.toml"),
]


@contextmanager
def explaining(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        typer.echo(f"gpudibs: {error}", err=True)
        raise typer.Exit(1) from None
