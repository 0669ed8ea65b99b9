"""Signed links to the dashboard and the calendar feed. Opening one changes nothing, so a scanner cannot use it up."""

import hashlib
import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from itsdangerous import BadData, URLSafeSerializer

from bot.core.clock import HOUR, floor_minute
from bot.core.model import Feed, Person
from bot.core.state import Turn

DASHBOARD_PATH = "/dashboard"
FEED_PATH = "/calendar"
DASHBOARD_LASTS = 12 * HOUR


@dataclass(frozen=True)
class Viewer:
    person: Person
    is_admin: bool
    until: datetime

    def sees_usage_of(self, holder: str | None) -> bool:
        return self.is_admin or holder == self.person.id


def dashboard_link(turn: Turn, person: str) -> tuple[str, datetime]:
    """The address, and when it stops working."""
    until = floor_minute(turn.now) + DASHBOARD_LASTS
    token = _sign(turn, DASHBOARD_PATH, [person, int(until.timestamp()), int(turn.is_admin(person))])
    return f"{turn.policy.url}{DASHBOARD_PATH}/{token}/now", until


def viewer_of(turn: Turn, token: str) -> Viewer | None:
    """An admin's rights need both the link's word and today's settings."""
    match _signed(turn, DASHBOARD_PATH, token):
        case [who, until, as_admin] if turn.now.timestamp() < until and (person := turn.state.member(who)):
            return Viewer(person, bool(as_admin) and turn.is_admin(who), datetime.fromtimestamp(until, UTC))
    return None


def feed_link(turn: Turn, person: str) -> str:
    """The same address each time, until it is revoked."""
    feed = turn.state.feeds.get(person) or turn.state.feeds.put(Feed(person, secrets.token_urlsafe(9)))
    return f"{turn.policy.url}{FEED_PATH}/{_sign(turn, FEED_PATH, [person, feed.nonce])}.ics"


def feed_owner(turn: Turn, token: str) -> Person | None:
    match _signed(turn, FEED_PATH, token):
        case [who, nonce] if turn.state.feeds.get(who) == Feed(who, nonce):
            return turn.state.member(who)
    return None


def _sign(turn: Turn, purpose: str, claims: list[object]) -> str:
    if not turn.state.lab.link_key:
        turn.state.labs.put(replace(turn.state.lab, link_key=secrets.token_urlsafe(32)))
    return _serializer(turn, purpose).dumps(claims)


def _signed(turn: Turn, purpose: str, token: str) -> Any:
    if not (turn.state.lab.link_key and token.isascii()):  # anyone could sign with the empty key
        return None
    serializer = _serializer(turn, purpose)
    try:
        claims = serializer.loads(token)
    except BadData:
        return None
    # Base64 has several spellings of one signature, and only the one that was given out counts.
    return claims if serializer.dumps(claims) == token else None


def _serializer(turn: Turn, purpose: str) -> URLSafeSerializer:
    return URLSafeSerializer(turn.state.lab.link_key, purpose, signer_kwargs={"digest_method": hashlib.sha256})
