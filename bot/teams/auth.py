"""Checks that a request comes from Microsoft's Bot Framework and is meant for this bot."""

import asyncio
import logging
import math
import re
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import aiohttp
import jwt
from pydantic import BaseModel, ValidationError

from bot.faults import first_fault
from bot.teams.settings import SafeUrl, TeamsSettings

log = logging.getLogger(__name__)

ISSUER = "https://api.botframework.com"
CLOCK_SKEW = 5 * 60
KEYS_LIFETIME = 24 * 60 * 60
# Anyone can present an unknown key id, so it must not buy a fetch each time.
FETCH_PAUSE = 60
FETCH_PAUSE_WITHOUT_KEYS = 5
TIMEOUT = aiohttp.ClientTimeout(total=5)

_BEARER = re.compile(r"Bearer ([\w-]+\.[\w-]+\.[\w-]*)", re.ASCII)


class Unauthenticated(Exception):
    """The request is not from Teams, or not for this bot. The message never quotes the token."""


class KeysUnavailable(Exception):
    """No signing keys have been fetched yet, so no token can be judged."""


@dataclass(frozen=True)
class Credential:
    """What a genuine token vouches for."""

    service_url: str | None
    endorsements: frozenset[str]

    def covers(self, service_url: str | None, channel_id: str | None) -> None:
        if not self.service_url:
            raise Unauthenticated("the token names no service URL")
        # Replies carry the bot's own token to this address, so it has to be exactly the signed one.
        if service_url != self.service_url:
            raise Unauthenticated("the activity's serviceUrl is not the one in the token")
        if not isinstance(channel_id, str) or channel_id not in self.endorsements:
            raise Unauthenticated("the signing key is not endorsed for the activity's channelId")


class _Metadata(BaseModel):
    jwks_uri: SafeUrl


class _KeySet(BaseModel):
    keys: list[Any]


class _PublishedKey(BaseModel):
    kid: str
    kty: Literal["RSA"]
    n: str
    e: str
    endorsements: frozenset[str] = frozenset()


@dataclass(frozen=True)
class _SigningKey:
    public: jwt.PyJWK
    endorsements: frozenset[str]


@dataclass(frozen=True, repr=False)
class _Accepted:
    token: str
    key_id: str
    key: _SigningKey
    since: float
    until: float
    credential: Credential


def _usable_keys(key_set: _KeySet) -> Iterator[tuple[str, _SigningKey]]:
    for entry in key_set.keys:
        try:
            published = _PublishedKey.model_validate(entry)
            public = jwt.PyJWK(published.model_dump(), "RS256")
        except (ValueError, jwt.PyJWTError):
            continue
        yield published.kid, _SigningKey(public, published.endorsements)


async def fetch_keys(session: aiohttp.ClientSession, openid_url: str) -> dict[str, _SigningKey]:
    async def get(url: str) -> bytes:
        async with session.get(url, timeout=TIMEOUT, allow_redirects=False, raise_for_status=True) as response:
            return await response.read()

    try:
        metadata = _Metadata.model_validate_json(await get(openid_url))
        keys = dict(_usable_keys(_KeySet.model_validate_json(await get(metadata.jwks_uri))))
    except (aiohttp.ClientError, TimeoutError, ValidationError) as error:
        cause = first_fault(error) if isinstance(error, ValidationError) else str(error) or "timed out"
        raise KeysUnavailable(f"Could not fetch Teams' signing keys: {cause}") from None
    if not keys:
        raise KeysUnavailable("None of Teams' signing keys is usable")
    return keys


def _key_id(token: str) -> str:
    try:
        header = jwt.get_unverified_header(token)
    except (jwt.PyJWTError, RecursionError):
        raise Unauthenticated("the token is malformed") from None
    if header.get("alg") != "RS256":
        raise Unauthenticated("the token is not signed with RS256")
    if not isinstance(key_id := header.get("kid"), str):
        raise Unauthenticated("the token names no signing key")
    return key_id


class TokenChecker:
    def __init__(
        self, session: aiohttp.ClientSession, settings: TeamsSettings, monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self._session = session
        self._settings = settings
        self._monotonic = monotonic
        self._keys: dict[str, _SigningKey] = {}
        self._last: _Accepted | None = None
        self._stale_at = -math.inf
        self._next_fetch_at = -math.inf
        self._fetching = asyncio.Lock()

    async def check(self, authorization: str | None) -> Credential:
        """Judge an Authorization header alone. The caller must then ask whether the result `covers` the activity."""
        bearer = _BEARER.fullmatch(authorization or "")
        if not bearer:
            raise Unauthenticated("the Authorization header holds no bearer token")
        token = bearer[1]
        last = self._last if self._last and secrets.compare_digest(token, self._last.token) else None
        key_id = last.key_id if last else _key_id(token)
        key = await self._key(key_id)
        # Teams uses one token many times. Of all that is checked below, only the key and the time can have changed.
        if last and last.key is key and last.since <= time.time() < last.until:
            return last.credential
        try:
            claims = jwt.decode(
                token,
                key.public,
                algorithms=["RS256"],
                issuer=[ISSUER],
                audience=self._settings.app_id,
                leeway=CLOCK_SKEW,
                options={"require": ["exp"], "strict_aud": True},
            )
        except jwt.PyJWTError as error:
            raise Unauthenticated(f"the token is not valid: {error}") from None
        service_url = claims.get("serviceurl")  # as Microsoft's SDKs spell it; its documentation has a capital U
        credential = Credential(service_url if isinstance(service_url, str) else None, key.endorsements)
        self._last = _Accepted(token, key_id, key, time.time(), int(claims["exp"]), credential)
        return credential

    async def _key(self, key_id: str) -> _SigningKey:
        # A caller whose key is known never queues behind someone else's fetch.
        if key_id not in self._keys or (self._monotonic() >= self._stale_at and not self._fetching.locked()):
            await self._refresh()
        if not self._keys:
            raise KeysUnavailable(f"no signing keys could be fetched from {self._settings.openid_url}")
        if key_id not in self._keys:
            raise Unauthenticated("the token is signed with an unknown key")
        return self._keys[key_id]

    async def _refresh(self) -> None:
        async with self._fetching:
            if self._monotonic() < self._next_fetch_at:
                return
            try:
                self._keys = await fetch_keys(self._session, self._settings.openid_url)
                self._stale_at = self._monotonic() + KEYS_LIFETIME
            except KeysUnavailable as error:
                log.warning("%s", error)
            self._next_fetch_at = self._monotonic() + (FETCH_PAUSE if self._keys else FETCH_PAUSE_WITHOUT_KEYS)
