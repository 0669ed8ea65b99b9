"""The `gpudibs` command. Each subcommand imports what it needs, so that the others start quickly."""

import asyncio
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import SettingsFile, explaining
from bot.cli.init import init

app = typer.Typer(
    help="A Microsoft Teams bot for labs that share GPU servers with no queue.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
node_app = typer.Typer(help="Manage GPU nodes.", no_args_is_help=True)
app.add_typer(node_app, name="node")

app.command()(init)


@app.callback()
def _before_any_command() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # cards use marks that not every terminal's encoding has


@app.command()
def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve the Agents Playground on this port.")
    ] = None,
    console: Annotated[bool, typer.Option(help="Chat in this terminal.")] = True,
) -> None:
    """Try the bot on a simulated cluster, with no account and no GPU."""
    from bot.cli.demo import run_demo

    if port is None and not console:
        raise typer.BadParameter("--no-console needs --port")
    with explaining(OSError):
        asyncio.run(run_demo(port, console=console))


@app.command()
def serve(settings: SettingsFile = None) -> None:
    """Run the bot."""
    from bot.cli.serve import run_server
    from bot.cli.settings import BadSettings, read_settings
    from storage.database import StorageError

    with explaining(BadSettings, StorageError, OSError):
        asyncio.run(run_server(read_settings(settings)))


@app.command()
def replay(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Events, as JSON Lines.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines in place of a transcript.")] = False,
) -> None:
    """Run recorded or invented events through the rules, and show what the bot would say."""
    from bot.cli.replay import replay
    from bot.cli.story import BadStory, read_story

    with explaining(BadStory):
        for file, story in [(file, read_story(file)) for file in files]:
            typer.echo("\n".join(asyncio.run(replay(file, story, as_json=as_json))))


@app.command()
def manifest(
    app_id: Annotated[str, typer.Option(help="The bot's app id.")],
    url: Annotated[str, typer.Option(help="The bot's public https address.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The zip file to write.")] = Path("gpudibs.zip"),
) -> None:
    """Build the app package to upload to Teams."""
    from bot.teams.package import app_package

    with explaining(ValueError, OSError):
        output.write_bytes(app_package(app_id, url))
    typer.echo(f"Wrote {output}. In Teams: Apps > Manage your apps > Upload an app, then add it to your team.")


@node_app.command("add")
def add_node(
    name: Annotated[str, typer.Argument(help="What people will call the node, such as olvi-1.")],
    replace_token: Annotated[bool, typer.Option("--replace-token", help="Give an existing node a new token.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Add a node and print its token, which is not shown again."""
    from bot.cli.admin import add_node
    from bot.cli.settings import BadSettings, read_settings
    from bot.engine.nodes import BadNodeName
    from storage.database import StorageError

    with explaining(BadSettings, BadNodeName, StorageError):
        read = read_settings(settings)
        database = f"{'the' if read.server.database.exists() else 'a new'} database {read.server.database.resolve()}"
        token = asyncio.run(add_node(read, name, replace_token=replace_token))
    typer.echo(f"Stored in {database}", err=True)
    typer.echo(token)
    typer.echo("Save this token on the node, then run: gpudibs-agent --url URL --token-file FILE", err=True)
