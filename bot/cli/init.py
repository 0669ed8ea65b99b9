"""`gpudibs init`. Every command imports this module, so the work is in `interview`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import SettingsFile, explaining


def init(
    url: Annotated[str | None, typer.Option(help="The bot's public https address.")] = None,
    app_id: Annotated[str | None, typer.Option(help="The bot's id in the Teams Developer Portal.")] = None,
    team: Annotated[str | None, typer.Option(help='The link from "Get link to team", or the id in it.')] = None,
    tenant_id: Annotated[str | None, typer.Option(help="Only if the team's link does not hold it.")] = None,
    channel: Annotated[str | None, typer.Option(help="The link to a channel to use in place of General.")] = None,
    admin: Annotated[list[str] | None, typer.Option(help="An admin's Entra object id. Repeatable.")] = None,
    email_domain: Annotated[
        list[str] | None, typer.Option(help="Links Unix accounts to sign-in names in this domain. Repeatable.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(help="The lab's, such as America/Chicago.")] = None,
    database: Annotated[
        str, typer.Option(help="The SQLite file, relative to the settings, or a PostgreSQL URL.")
    ] = "gpudibs.db",
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    settings: SettingsFile = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The Teams app to write.")] = Path("gpudibs.zip"),
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write the settings and the Teams app. In a terminal, it asks for what the options leave out."""
    from bot.cli.interview import set_up
    from bot.cli.settings import DEFAULT_FILE
    from storage.location import read_location

    given = {
        "--url": url,
        "--app-id": app_id,
        "--team": team,
        "--tenant-id": tenant_id,
        "--channel": channel,
        "--admin": " ".join(admin) if admin else None,
        "--email-domain": " ".join(email_domain) if email_domain else None,
        "--timezone": timezone,
    }
    with explaining(ValueError, OSError):
        try:
            location = read_location(database)
        except ValueError as error:
            raise ValueError(f"--database: {error}") from None
        if not isinstance(location, Path) and any("password" in option for option in location.options):
            raise ValueError("--database: others can see a command's words, so put the password in PGPASSWORD instead")
        set_up(given, settings or DEFAULT_FILE, output, database=database, host=host, force=force)
