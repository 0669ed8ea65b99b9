"""Tries each link to Teams, for `gpudibs doctor`. It only reads, so nobody there notices."""

import asyncio
from collections.abc import Collection

import aiohttp

from bot.engine.findings import Finding, failed, fine, listed, skipped
from bot.teams.answers import NotNow, TeamsError
from bot.teams.auth import KeysUnavailable, fetch_keys
from bot.teams.connector import BotToken, Connector
from bot.teams.settings import TeamsSettings

_NEW_SECRET = "Create a client secret for the bot in the Teams Developer Portal, give the server its value (not its id)"
_BY_SIGN_IN_CODE = {
    "AADSTS7000215": f"The secret is wrong. {_NEW_SECRET}, and restart it.",
    "AADSTS7000222": f"The secret has expired. {_NEW_SECRET}, and restart it.",
    "AADSTS700016": "That tenant has no such app. Check app_id and tenant_id against the Teams Developer Portal.",
    "AADSTS90002": 'There is no such tenant. Take tenant_id from "Get link to team" in Teams.',
}


async def check_teams(
    settings: TeamsSettings, secret: str | None, service_url: str, admins: Collection[str]
) -> list[Finding]:
    async with aiohttp.ClientSession() as session:
        keys = asyncio.create_task(_keys(session, settings))
        rest = await _as_the_bot(session, settings, secret, service_url, admins) if secret else []
        return [*rest, await keys]


def _let_through(url: str) -> str:
    return f"Check that this machine's firewall and DNS let it reach {url}. If they do, try again later."


async def _keys(session: aiohttp.ClientSession, settings: TeamsSettings) -> Finding:
    try:
        keys = await fetch_keys(session, settings.openid_url)
    except KeysUnavailable as error:
        return failed("signing keys", str(error), _let_through(settings.openid_url))
    return fine("signing keys", f"{len(keys)} fetched")


async def _as_the_bot(
    session: aiohttp.ClientSession, settings: TeamsSettings, secret: str, service_url: str, admins: Collection[str]
) -> list[Finding]:
    token = BotToken(session, settings, secret)
    try:
        await token.get()
    except TeamsError as error:
        words = str(error).split()
        fix = next((fix for code, fix in _BY_SIGN_IN_CODE.items() if code in words), None)
        otherwise = f"Check app_id, tenant_id and the secret. {_let_through(settings.login_url)}"
        return [failed("credentials", str(error), fix or otherwise), *unchecked("needs the credentials")]
    connector = Connector(session, token)
    signed_in = fine("credentials", "the bot can sign in")
    try:
        members = await connector.roster(service_url, settings.team_id)
    except TeamsError as error:
        fix = _fix(error, service_url, 'Add the app to the team, and take team_id from "Get link to team" in Teams.')
        roster = failed("roster", f"the team's members cannot be read: {error}", fix)
        return [signed_in, roster, *unchecked("needs the roster")[1:]]
    names = {member.entra_id: member.name for member in members}
    found = [signed_in, fine("roster", f"{len(members)} in the team")]
    if absent := sorted(set(admins) - names.keys()):
        fix = "Add them to the team, or correct admins in the settings: it takes each person's Entra object id."
        found.append(failed("admins", f"not in the team, so they hear nothing: {listed(absent)}", fix))
    else:
        found.append(fine("admins", listed(sorted(names[admin] for admin in admins))))
    return [*found, await _channel(connector, settings, service_url)]


async def _channel(connector: Connector, settings: TeamsSettings, service_url: str) -> Finding:
    if settings.channel_id is None:
        return fine("channel", "the team's General channel")
    try:
        await connector.roster(service_url, settings.channel_id)
    except TeamsError as error:
        fix = 'Take channel_id from "Get link to channel" on a standard channel of the team, or leave it out.'
        return failed("channel", f"the bot cannot see {settings.channel_id}: {error}", _fix(error, service_url, fix))
    return fine("channel", f"the bot can see {settings.channel_id}")


def unchecked(why: str) -> list[Finding]:
    return [skipped(link, why) for link in ("roster", "admins", "channel")]


def _fix(error: TeamsError, service_url: str, if_refused: str) -> str:
    if "HTTP 401" in str(error):
        return "Teams does not know this bot. Check that app_id is that of a bot in the Teams Developer Portal."
    return _let_through(service_url) if isinstance(error, NotNow) else if_refused
