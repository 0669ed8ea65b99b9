"""The `gpudibs` command. Each subcommand imports what it needs, so that the others start quickly."""

import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from datetime import datetime
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from bot.cli.common import SettingsFile, explaining
from bot.cli.init import init

if TYPE_CHECKING:
    from bot.cli.admin import Operation
    from bot.cli.settings import Settings

T = TypeVar("T")
NodeName = Annotated[str, typer.Argument(help="The node, as `gpudibs node list` names it.")]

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
        _run(run_demo(port, console=console))


@app.command()
def serve(settings: SettingsFile = None) -> None:
    """Run the bot."""
    from bot.cli.serve import run_server
    from bot.cli.settings import BadSettings, read_settings
    from storage.errors import StorageError

    with explaining(BadSettings, StorageError, OSError):
        _run(run_server(read_settings(settings)))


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
            typer.echo("\n".join(_run(replay(file, story, as_json=as_json))))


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


@app.command()
def doctor(settings: SettingsFile = None) -> None:
    """Check each link from the settings to the nodes, and name the fix for each failure."""
    from bot.cli.doctor import diagnose, written_up

    findings = _run(diagnose(settings))
    typer.echo(written_up(findings))
    raise typer.Exit(any(finding.verdict == "FAIL" for finding in findings))


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    replace: Annotated[bool, typer.Option("--replace", help="Replace FILE, once the new one is checked.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Write a checked copy of the database, also while the bot runs."""
    from storage.backups import back_up

    with _administering(settings) as read:
        back_up(
            _sqlite_file(read, "back it up with: pg_dump --format=custom --file=FILE DATABASE"), file, replace=replace
        )
    typer.echo(f"Wrote and checked {file} ({file.stat().st_size / 1e6:.1f} MB)")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file that `gpudibs backup` wrote.")], settings: SettingsFile = None
) -> None:
    """Put a backup in place of the database, which is kept beside it. Stop the bot first."""
    from storage import backups
    from storage.errors import InUse

    with _administering(settings) as read:
        database = _sqlite_file(
            read,
            "stop every server and create an empty database. Then for pg_dump's file run: pg_restore --no-owner "
            "--single-transaction --dbname=DATABASE FILE, or for a SQLite file: gpudibs copy-database FILE",
        )
        try:
            kept = backups.restore(file, database, datetime.now(read.policy.timezone))
        except InUse as error:
            raise InUse(f"{error}; stop the server first") from None
    typer.echo(f"Restored {database.resolve()}" + (f"\nWhat was there is now {kept}" if kept else ""))
    typer.echo("Node tokens are as they were at the backup: rotate or revoke again any that you changed since.")


@app.command()
def copy_database(
    file: Annotated[Path, typer.Argument(help="The SQLite database, or a backup. It is not changed.")],
    settings: SettingsFile = None,
) -> None:
    """Copy a SQLite database into the empty PostgreSQL one that the settings name. Stop the bot first."""
    from storage.errors import InUse, StorageError

    with _administering(settings) as read:
        url = read.server.database
        if ":/" in str(file) or isinstance(url, Path):
            raise StorageError(
                'name the SQLite file here, and the target in the settings: database = "postgresql://..."'
            )
        from storage.postgres import copying

        try:
            counts = copying.copy_database(file, url)
        except InUse as error:
            raise InUse(f"{error}; stop the server first") from None
    typer.echo(f"Copied and checked {sum(counts.values()):,} rows in {len(counts)} tables, to {url}")
    typer.echo(f"{file} is as it was. You can start the server now.")


@app.command()
def audit(
    since: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The first day.")] = None,
    settings: SettingsFile = None,
) -> None:
    """Print the audit log as CSV, oldest first."""
    from bot.cli.audit import ExportAudit

    with _administering(settings) as read:
        typer.echo(_carry_out(ExportAudit(since=since), read).encode(), nl=False)


@node_app.command("add")
def add_node(
    name: Annotated[str, typer.Argument(help="What people will call the node, such as olvi-1.")],
    replace_token: Annotated[bool, typer.Option("--replace-token", help="Give an existing node a new token.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Add a node and print its token, which is not shown again."""
    from bot.cli.admin import AddNode

    with _administering(settings) as read:
        database = f"the database {read.server.database}"
        if isinstance(path := read.server.database, Path):
            database = f"{'the' if path.exists() else 'a new'} database {path.resolve()}"
        token = _carry_out(AddNode(name=name, replace_token=replace_token), read)
    typer.echo(f"Stored in {database}", err=True)
    typer.echo(token)
    typer.echo("Save this token on the node, then run: gpudibs-agent --url URL --token-file FILE", err=True)


@node_app.command("list")
def list_nodes(settings: SettingsFile = None) -> None:
    """Show each node, and whether it is reporting."""
    from bot.cli.admin import ListNodes

    with _administering(settings) as read:
        nodes = _carry_out(ListNodes(), read)
    width = max((len(node.name) for node in nodes), default=0)
    lines = [f"{node.name:<{width}}  {node.gpus:>2} GPUs  {node}" for node in nodes]
    typer.echo("\n".join(lines) or "There are no nodes yet. Add one with: gpudibs node add NAME")


@node_app.command()
def rotate(name: NodeName, settings: SettingsFile = None) -> None:
    """Print a new token for a node. Its old one stops working at once."""
    from bot.cli.admin import RotateToken

    with _administering(settings) as read:
        typer.echo(_carry_out(RotateToken(name=name), read))
    typer.echo("The old token no longer works. Save this one on the node, then restart its agent.", err=True)


@node_app.command()
def revoke(name: NodeName, settings: SettingsFile = None) -> None:
    """Stop a node's token from working. Its reservations and history stay."""
    from bot.cli.admin import RevokeToken

    with _administering(settings) as read:
        name = _carry_out(RevokeToken(name=name), read)
    typer.echo(f"{name} has no token now, and shows as unknown. To bring it back: gpudibs node rotate {name}")
    typer.echo(f"To stop bookings there too, send the bot: /maintenance {name} retire")


def _run(work: Coroutine[Any, Any, T]) -> T:
    import asyncio

    return asyncio.run(work)


def _carry_out(operation: "Operation[T]", settings: "Settings") -> T:
    from bot.cli.admin import carry_out
    from bot.web.control import Declined

    with explaining(Declined):
        return _run(carry_out(operation, settings))


def _sqlite_file(settings: "Settings", instead: str) -> Path:
    from storage.errors import StorageError

    if not isinstance(settings.server.database, Path):
        raise StorageError(f"{settings.server.database} is PostgreSQL, so {instead} (see docs/postgresql.md)")
    return settings.server.database


@contextmanager
def _administering(file: Path | None) -> Iterator["Settings"]:
    from bot.cli.settings import BadSettings, read_settings
    from storage.errors import StorageError

    with explaining(BadSettings, StorageError, OSError):
        yield read_settings(file)
