"""Calls to Teams. Each makes one attempt, and the kind of failure tells the caller whether to try again."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import aiohttp
from pydantic import BaseModel, Field, ValidationError
from yarl import URL

from bot.teams.answers import Gone, MaybeSent, NotNow, Refused, describe, id_in, json_object, wait_asked
from bot.teams.settings import TeamsSettings

SCOPE = "https://api.botframework.com/.default"
# Connecting has a shorter limit of its own, because running out of that one proves that nothing was sent.
TIMEOUT = aiohttp.ClientTimeout(total=15, connect=5)
RENEW_EARLY = 5 * 60
ROSTER_PAGE_SIZE = 500
SMALLEST_PAGE_SIZE = 50
MOST_ROSTER_PAGES = 1000
TRACE_HEADER = "x-ms-client-request-id"

_TARGETED = {"isTargetedActivity": "true"}


@dataclass(frozen=True)
class Member:
    id: str
    entra_id: str
    name: str
    sign_in: str | None
    guest: bool


class _Grant(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$")
    expires_in: float


class _RosterEntry(BaseModel):
    id: str
    aad_object_id: str | None = Field(None, validation_alias="aadObjectId")
    object_id: str | None = Field(None, validation_alias="objectId")
    name: str | None = None
    sign_in: str | None = Field(None, validation_alias="userPrincipalName")
    role: str | None = Field(None, validation_alias="userRole")
    tenant_id: str | None = Field(None, validation_alias="tenantId")

    def is_guest(self, home_tenant: str | None) -> bool:
        return (
            (self.role or "").lower() in ("guest", "anonymous")
            or "#ext#" in (self.sign_in or "").lower()
            or bool(home_tenant and self.tenant_id and self.tenant_id.lower() != home_tenant)
        )


class _RosterPage(BaseModel):
    members: list[_RosterEntry]
    continuation: str | None = Field(None, validation_alias="continuationToken")


class BotToken:
    """The bot's own access token, from its own tenant."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        settings: TeamsSettings,
        secret: str,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self.tenant_id = settings.tenant_id
        self._session = session
        self._url = f"{settings.login_url.rstrip('/')}/{settings.tenant_id}/oauth2/v2.0/token"
        self._form = {
            "grant_type": "client_credentials",
            "client_id": settings.app_id,
            "client_secret": secret,
            "scope": SCOPE,
        }
        self._monotonic = monotonic
        self._token = ""
        self._renew_at = -math.inf
        self._failure: NotNow | None = None
        self._fetching = asyncio.Lock()

    async def get(self) -> str:
        earlier_failure = self._failure
        async with self._fetching:
            if self._monotonic() < self._renew_at:
                return self._token
            # Callers who queued behind a fetch share its failure, or each would sit out a timeout in turn.
            if self._failure and self._failure is not earlier_failure:
                raise self._failure
            try:
                grant = await self._fetch()
            except NotNow as failure:
                self._failure = failure
                raise
            self._token = grant.access_token
            self._renew_at = self._monotonic() + grant.expires_in - min(RENEW_EARLY, grant.expires_in / 2)
            return self._token

    def forget(self, rejected: str) -> None:
        # A slow call can be refused after its token has already been replaced.
        if rejected == self._token:
            self._renew_at = -math.inf

    async def _fetch(self) -> _Grant:
        try:
            async with self._session.post(
                self._url, data=self._form, timeout=TIMEOUT, allow_redirects=False
            ) as response:
                answer = json_object(await response.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise NotNow(f"could not get the bot's token: {type(error).__name__}") from None
        try:
            return _Grant.model_validate(answer)
        except ValidationError:
            cause = describe(response.status, answer)
            raise NotNow(f"could not get the bot's token: {cause}", wait_asked(response.headers)) from None


class Connector:
    """Without a token, calls carry no Authorization header, as the Agents Playground expects."""

    def __init__(self, session: aiohttp.ClientSession, token: BotToken | None) -> None:
        self._session = session
        self._token = token

    async def send(
        self,
        service_url: str,
        conversation_id: str,
        activity: dict[str, Any],
        *,
        targeted: bool = False,
        trace: str = "",
    ) -> str | None:
        """`trace` names the message in a header, by which a repeat can be told from another that reads the same."""
        url = _url(service_url, conversation_id, "activities", query=_TARGETED if targeted else None)
        return id_in(await self._call("POST", url, activity, idempotent=False, trace=trace))

    async def update(
        self,
        service_url: str,
        conversation_id: str,
        activity_id: str,
        activity: dict[str, Any],
        *,
        targeted: bool = False,
    ) -> None:
        url = _url(service_url, conversation_id, "activities", activity_id, query=_TARGETED if targeted else None)
        if targeted:
            activity = {key: value for key, value in activity.items() if key != "recipient"}
        await self._call("PUT", url, activity)

    async def open_dm(self, service_url: str, bot_id: str, member_id: str, tenant_id: str) -> str:
        parameters = {
            "isGroup": False,
            "bot": {"id": bot_id},
            "members": [{"id": member_id}],
            "tenantId": tenant_id,
            "channelData": {"tenant": {"id": tenant_id}},
        }
        conversation_id = id_in(await self._call("POST", _url(service_url), parameters))
        if conversation_id is None:
            raise Refused("the new conversation came with no id")
        return conversation_id

    async def roster(self, service_url: str, team_id: str) -> list[Member]:
        """Every person in the team. A part is never returned, since whoever it lacked would seem to have left."""
        home_tenant = self._token.tenant_id if self._token else None
        members = {
            entry.id: Member(
                id=entry.id,
                entra_id=entra_id.lower(),
                name=entry.name or entry.sign_in or entra_id,
                sign_in=entry.sign_in or None,
                guest=entry.is_guest(home_tenant),
            )
            for entry in await self._roster_entries(service_url, team_id)
            if (entra_id := entry.aad_object_id or entry.object_id)
        }
        return list(members.values())

    async def probe(self, service_url: str, team_id: str) -> None:
        """Raises unless Teams is working, which it is if it only asks for patience."""
        try:
            query = {"pageSize": str(SMALLEST_PAGE_SIZE)}
            await self._call("GET", _url(service_url, team_id, "pagedMembers", query=query))
        except NotNow as error:
            if not error.throttled:
                raise

    async def _roster_entries(self, service_url: str, team_id: str) -> list[_RosterEntry]:
        entries: list[_RosterEntry] = []
        followed: set[str] = set()
        query = {"pageSize": str(ROSTER_PAGE_SIZE)}
        while True:
            answer = await self._call("GET", _url(service_url, team_id, "pagedMembers", query=query))
            try:
                page = _RosterPage.model_validate(answer)
            except ValidationError:
                raise Refused("a page of the roster is malformed") from None
            entries += page.members
            if not page.continuation:
                return entries
            if page.continuation in followed or len(followed) + 1 >= MOST_ROSTER_PAGES:
                raise Refused("the roster's pages never end")
            followed.add(page.continuation)
            query["continuationToken"] = page.continuation

    async def _call(
        self, method: str, url: URL, body: dict[str, Any] | None = None, *, idempotent: bool = True, trace: str = ""
    ) -> dict[str, Any]:
        bearer = await self._token.get() if self._token else ""
        headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}
        headers |= {TRACE_HEADER: trace} if trace else {}
        outcome_unknown = NotNow if idempotent else MaybeSent
        # aiohttp's exceptions can hold the request's headers, so none is quoted or chained.
        try:
            async with self._session.request(
                method, url, json=body, headers=headers, timeout=TIMEOUT, allow_redirects=False
            ) as response:
                answer = json_object(await response.read())
        except aiohttp.InvalidURL:
            raise Refused("the service URL is malformed") from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise NotNow(f"could not connect to {url.host}: {type(error).__name__}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise outcome_unknown(f"no answer from {url.host}: {type(error).__name__}") from None

        status = response.status
        if 200 <= status < 300:
            return answer
        if status == 401 and self._token:
            self._token.forget(bearer)
        cause = describe(status, answer)
        if status == 500 or (status in (502, 504) and not idempotent):
            raise MaybeSent(cause)
        if status in (401, 412, 429, 502, 503, 504):
            raise NotNow(cause, wait_asked(response.headers), throttled=status == 429)
        raise Gone(cause) if status == 404 else Refused(cause)


def _url(service_url: str, *segments: str, query: Mapping[str, str] | None = None) -> URL:
    try:
        base = URL(service_url)
    except ValueError:
        raise Refused("the service URL is malformed") from None
    if base.scheme not in ("http", "https") or not base.host:
        raise Refused("the service URL is malformed")
    path = "/".join([base.raw_path.rstrip("/"), "v3/conversations", *(quote(part, safe="") for part in segments)])
    return base.with_path(path, encoded=True).with_query(query)
