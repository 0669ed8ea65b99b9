"""The questions of `gpudibs init`, and the files that it writes."""

import json
import sys
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TypeVar

import typer

from bot.cli import pasted
from bot.cli.settings import SECRET_VARIABLE, machine_zone
from bot.teams.package import app_package, read_app_id

T = TypeVar("T")
Given = Mapping[str, str | None]

_NEEDED = ("--url", "--app-id", "--team", "--admin", "--timezone")
_NEXT = """
Wrote {settings} and {package}. Next:
1. In the Teams Developer Portal, set the bot's endpoint to {url}/api/messages
2. Put the client secret in {secret}, and start the bot (`gpudibs serve`) behind that address.
3. In Teams, upload {package.name} (Apps > Manage your apps > Upload an app), and add it to the team.
4. For each GPU server, run: gpudibs node add NAME
5. Check it all with: gpudibs doctor"""


def set_up(given: Given, settings: Path, package: Path, *, database: str, host: str, force: bool) -> None:
    if settings.resolve() == package.resolve():
        raise ValueError("--settings and --output must be different files")
    if not host.strip():
        raise ValueError("--host: must not be empty")
    existing = " and ".join(str(file) for file in (settings, package) if file.exists())
    if existing and not force and not (sys.stdin.isatty() and typer.confirm(f"Replace {existing}?")):
        raise ValueError(f"will not replace {existing} without --force")
    missing = [option for option in _NEEDED if given[option] is None]
    if missing and not sys.stdin.isatty():
        raise ValueError(f"there is no terminal to ask in, so give {', '.join(missing)}")
    for file in (settings, package):
        file.parent.mkdir(parents=True, exist_ok=True)  # now, so that a lack of rights wastes no answers
    if "://" not in database and not Path(database).expanduser().is_absolute():  # the service makes its own folder
        (settings.parent / database).parent.mkdir(parents=True, exist_ok=True)

    answers = _answers(given, asking=bool(missing))
    values = answers | {"database": database, "host": host.strip()}
    template = Template(files("bot.cli").joinpath("settings.template").read_text("utf-8"))
    text = template.substitute({key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}).encode()
    package.write_bytes(app_package(str(answers["app_id"]), str(answers["url"])))
    settings.write_bytes(text)
    typer.echo(_NEXT.format(settings=settings, package=package.resolve(), url=answers["url"], secret=SECRET_VARIABLE))
    if settings.resolve() != Path("gpudibs.toml").resolve():
        typer.echo(f"Under a service, docs/install.md says how to run these. By hand, add --settings {settings}")


def _answers(given: Given, *, asking: bool) -> dict[str, str | list[str]]:
    def answer(option: str, question: str, read: Callable[[str], T], default: str | None = None) -> T:
        text = given[option]
        while True:
            if text is None and asking:
                text = typer.prompt(question, default=default, show_default=bool(default))
            try:
                return read(pasted.bare(text or ""))
            except ValueError as error:
                if not asking:
                    raise ValueError(f"{option}: {error}") from None
                typer.echo(f"  {option}: {error}", err=True)
                text = None

    url = answer("--url", "The bot's public address, such as https://gpudibs.example.edu", pasted.address)
    app_id = answer("--app-id", "The bot's id, from the Teams Developer Portal", read_app_id)
    team = answer("--team", 'The team\'s link, from "Get link to team"', pasted.team)
    tenant = team.tenant
    if not tenant or given["--tenant-id"]:
        tenant = answer("--tenant-id", "Your organisation's tenant id", pasted.guid)
    return {
        "url": url,
        "app_id": app_id,
        "team_id": team.id,
        "tenant_id": tenant,
        "channel_id": answer(
            "--channel",
            "The link to the channel for announcements (Enter for General)",
            lambda text: pasted.channel(text, team),
            "",
        ),
        "admins": answer(
            "--admin",
            "The admins' Entra object ids",
            lambda text: pasted.admins(text, app_id, tenant, team.group or ""),
        ),
        "email_domains": answer(
            "--email-domain",
            "If the Unix account alice is always alice@DOMAIN in Teams, that domain (Enter for none)",
            pasted.domains,
            "",
        ),
        "timezone": answer("--timezone", "The lab's time zone", pasted.zone, str(machine_zone())),
    }
