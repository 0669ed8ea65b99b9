"""`gpudibs doctor`: checks each link in the chain, and changes nothing."""

import os
from pathlib import Path

import aiohttp

from bot.chat.text import printable
from bot.cli.admin import carry_out
from bot.cli.examination import NOT_RUNNING, Examine, of_teams
from bot.cli.settings import DEFAULT_FILE, BadSettings, Settings, read_settings, teams_secret
from bot.engine.findings import Finding, doubtful, failed, fine, skipped
from bot.web.control import Declined, Elsewhere
from bot.web.health import HEALTH_PATH, INSTANCE_HEADER
from storage import backups
from storage.errors import Outdated, StorageError
from storage.location import Location, PostgresUrl
from storage.locks import is_in_use

TIMEOUT = aiohttp.ClientTimeout(total=10)

_NOT_YET = "The server creates it when it first starts. If it has run before, name its settings with --settings."
_AS_ITS_USER = "Run this as the user that the server runs as, with the same --settings."


async def diagnose(file: Path | None) -> list[Finding]:
    try:
        settings = read_settings(file)
    except BadSettings as error:
        fix = "Correct that, or name the right file with --settings. `gpudibs init` writes a new one."
        return [failed("settings", str(error), fix)]
    read, database = _settings(file), _database(settings.server.database)
    try:
        examined = await carry_out(Examine(), settings)
    except (StorageError, Declined) as error:
        teams = await of_teams(settings, teams_secret(), None, in_server=False)
        lab = [skipped(link, "needs the server to be running") for link in ("nodes", "accounts", "deliveries")]
        return [read, database, _unexamined(settings, database, error), *teams, *lab, await _address(settings, None)]
    if examined.settings_digest != settings.digest:
        read = doubtful("settings", "they differ from those that the server started with", "Restart the server.")
    return [read, database, *examined.findings, await _address(settings, examined.instance)]


def written_up(findings: list[Finding]) -> str:
    lines = []
    for finding in findings:
        lines.append(f"{finding.verdict:<5} {finding.link:<13} {finding.text}")
        if finding.fix:
            lines.append(f"{'':<19} Fix: {finding.fix}")
    failures = sum(finding.verdict == "FAIL" for finding in findings)
    lines += "", f"{failures} to fix. Begin with the first." if failures else "Nothing failed."
    return "\n".join(map(printable, lines))


def _settings(file: Path | None) -> Finding:
    path = (file or DEFAULT_FILE).resolve()
    if path.exists():
        return fine("settings", str(path))
    fix = "Name the file with --settings, or write one with: gpudibs init"
    return doubtful("settings", f"there is no {path}, so the defaults apply", fix)


def _postgres(url: PostgresUrl) -> Finding:
    try:
        from storage.postgres.database import verify
    except StorageError as error:
        return failed("database", str(error), "Install that, then run this again.")
    try:
        verify(url)
    except backups.NoDatabase as error:
        return failed("database", str(error), f"{_NOT_YET} To move from SQLite, first run: gpudibs copy-database FILE")
    except Outdated as error:
        return failed("database", str(error), "Restart the server.")
    except StorageError as error:
        fix = "Check that PostgreSQL runs, that the URL is right, and that PGPASSWORD is set as for the server."
        return failed("database", str(error), f"{fix} Use a gpudibs at least as new as the server's.")
    return fine("database", f"{url} answers, and its tables are up to date")


def _database(path: Location) -> Finding:
    if not isinstance(path, Path):
        return _postgres(path)
    try:
        backups.verify(path)
    except backups.NoDatabase as error:
        return failed("database", str(error), _NOT_YET)
    except backups.Damaged as error:
        return failed("database", str(error), "Stop the server, then run: gpudibs restore BACKUP")
    except StorageError as error:
        return failed("database", str(error), f"{_AS_ITS_USER} Use a gpudibs at least as new as the server's.")
    if not all(os.access(each, os.W_OK) for each in (path, path.resolve().parent)):
        return failed("database", f"{path} or its folder cannot be written to", _AS_ITS_USER)
    if path.stat().st_mode & 0o007:
        return doubtful("database", f"anyone on this machine may open {path}", f"chmod 600 {path}")
    return fine("database", f"{path.resolve()} is sound")


def _unexamined(settings: Settings, database: Finding, error: Exception) -> Finding:
    if isinstance(error, Elsewhere):
        return skipped("server", str(error))
    try:
        if is_in_use(settings.server.database):
            return failed("server", str(error), f"{_AS_ITS_USER} If it still does not answer, restart it.")
    except StorageError:
        return skipped("server", "needs the database")
    if database.verdict == "FAIL":
        return NOT_RUNNING
    fix = "Check that the temporary folder has room for a copy of the database. If it has, restore a backup."
    return failed("server", f"not running, and a trial start failed: {error}", fix)


async def _address(settings: Settings, instance: str | None) -> Finding:
    url, server = settings.policy.url, settings.server
    if url is None:
        fix = 'Add url = "https://YOUR-ADDRESS" to the settings, and restart the server.'
        return doubtful("url", "not set, so /dashboard and /calendar have no link to give", fix)
    if instance is None:
        return skipped("url", "needs the server to be running")
    forward = f"Have the proxy or tunnel at that address pass every path to {server.host}:{server.port}."
    try:
        async with aiohttp.request("GET", url + HEALTH_PATH, timeout=TIMEOUT, allow_redirects=False) as response:
            answered_by = response.headers.get(INSTANCE_HEADER)
    except aiohttp.ClientSSLError as error:
        fix = "Teams needs a certificate in date, for this name, from a public authority, with its whole chain."
        return failed("url", f"{url} has no trusted TLS: {error}", fix)
    except (aiohttp.ClientError, TimeoutError) as error:
        fix = f"Check its DNS record and the firewall. {forward}"
        return failed("url", f"{url} cannot be reached from here: {str(error) or 'timed out'}", fix)
    if answered_by == instance:
        return fine("url", f"{url} reaches this bot")
    other = "another gpudibs" if answered_by else f"something else (HTTP {response.status})"
    return failed("url", f"{url} is answered by {other}", forward)
