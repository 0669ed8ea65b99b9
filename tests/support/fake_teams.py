"""Microsoft's side of the wire, on loopback: signing keys, sign-in and the Teams connector."""

import asyncio
import json
import math
import secrets
import time
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import aiohttp
import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.teams.connector import TRACE_HEADER
from bot.teams.settings import TeamsSettings
from tests.support.activities import Team

CARD = "application/vnd.microsoft.card.adaptive"
LARGEST_MESSAGE = 100 * 1024
OPENID_PATH = "/openid"
KEYS_PATH = "/keys"
TOKEN_PATH = f"/{Team.tenant_id}/oauth2/v2.0/token"


@cache
def private_key(key_id):
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def published_key(key_id, endorsements=("msteams", "webchat")):
    public = jwt.algorithms.RSAAlgorithm.to_jwk(private_key(key_id).public_key(), as_dict=True)
    return public | {"kid": key_id, "use": "sig", "endorsements": list(endorsements)}


class Call(NamedTuple):
    method: str
    path: str
    status: int | None


@dataclass
class Posted:
    conversation: str
    id: str
    activity: dict
    targeted_to: str | None
    at: float
    edits: int = 0
    trace: str | None = None

    @property
    def card(self):
        return next(
            (item["content"] for item in self.activity.get("attachments", []) if item["contentType"] == CARD), None
        )

    @property
    def text(self):
        """What a reader sees: a line for each block, fact and button."""
        return "\n".join(_lines(self.card)) if self.card else self.activity.get("text", "")


def _lines(value):
    if isinstance(value, list):
        for item in value:
            yield from _lines(item)
    elif isinstance(value, dict):
        runs = (run if isinstance(run, str) else run["text"] for run in value.get("inlines", []))
        words = (value[key] for key in ("title", "text", "value") if isinstance(value.get(key), str))
        if line := "".join(runs) or " ".join(words):
            yield line
        yield from _lines(
            [item for key, item in value.items() if key not in ("inlines", "data", "fallback", "msteams")]
        )


@dataclass
class _Fault:
    status: int | None
    conversation: str | None
    method: str | None
    path: str | None
    times: float
    headers: dict
    body: object

    def strikes(self, request):
        return (
            self.times > 0
            and (request.path == self.path if self.path else "/v3/" in request.path)
            and self.method in (None, request.method)
            and (self.conversation is None or self.conversation in _addresses(request))
        )

    def answer(self):
        text = self.body if isinstance(self.body, str) else json.dumps(self.body)
        return web.Response(status=self.status, text=text, content_type="application/json", headers=self.headers)


def _channel(conversation):
    return conversation.partition(";messageid=")[0]


def _addresses(request):
    """What a fault can name to catch this request. A channel stands for its threads too."""
    conversation = request.match_info.get("conversation", "")
    return {"*", request.path, conversation, _channel(conversation)}


def _error(status, code):
    return web.json_response({"error": {"code": code, "message": f"Refused with {code}."}}, status=status)


def _is_targeted(request):
    return request.query.get("isTargetedActivity") == "true"


def _objection(activity):
    cards = [item for item in activity.get("attachments", []) if item.get("contentType") == CARD]
    if len(json.dumps(activity, ensure_ascii=False).encode("utf-16-le", "surrogatepass")) > LARGEST_MESSAGE:
        return _error(413, "MessageSizeTooBig")
    if activity.get("type") != "message" or len(cards) + bool(activity.get("text")) != 1:
        return _error(400, "BadArgument")
    return None


class FakeTeams(Team):
    secret = "fake~client+secret"

    def __init__(self):
        super().__init__()
        self.bot_url = None
        self.posted = []
        self.calls = []
        self.last_request = None
        self.hanging = 0
        self.page_size = 2
        # False imitates the Agents Playground.
        self.requires_token = True
        self.bot_tokens = set()
        self.key_id = "key-1"
        self.keys = [published_key(self.key_id)]
        self._read = 0
        self._faults = []
        self._hung = set()
        self._drops_held = False
        self._changed = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(middlewares=[self._front_door])
        conversations = f"/amer/{self.tenant_id}/v3/conversations"
        app.router.add_get(OPENID_PATH, self._metadata)
        app.router.add_get(KEYS_PATH, self._key_set)
        app.router.add_post("/{tenant}/oauth2/v2.0/token", self._grant)
        app.router.add_post(conversations, self._open_dm)
        app.router.add_post(conversations + "/{conversation}/activities", self._send)
        app.router.add_put(conversations + "/{conversation}/activities/{id}", self._update)
        app.router.add_get(conversations + "/{conversation}/pagedMembers", self._roster)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.service_url = f"{self.url}/amer/{self.tenant_id}/"
        self.settings = TeamsSettings(
            app_id=self.app_id,
            tenant_id=self.tenant_id,
            team_id=self.team_id,
            channel_id=self.channel_id,
            service_url=self.service_url,
            openid_url=self.url + OPENID_PATH,
            login_url=self.url,
        )
        self._usual_token = self.token()
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=15))
        return self

    async def __aexit__(self, *_):
        self.heal()
        await self._session.close()
        await self._runner.cleanup()

    def claims(self, **overrides):
        """The claims of a good token. An override of None leaves that claim out."""
        now = int(time.time())
        good = {"iss": "https://api.botframework.com", "aud": self.app_id, "serviceurl": self.service_url}
        claims = good | {"nbf": now, "exp": now + 3600} | overrides
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, **claim_overrides):
        return jwt.encode(self.claims(**claim_overrides), private_key(self.key_id), "RS256", {"kid": self.key_id})

    def rotate_keys(self):
        """Sign with a new key, and withdraw the old one."""
        self.key_id += "-next"
        self.keys = [published_key(self.key_id)]
        self._usual_token = self.token()

    async def deliver(self, activity, token=None):
        """Bytes go as they are, and an empty token means no Authorization header."""
        token = self._usual_token if token is None else token
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        body = activity if isinstance(activity, bytes) else json.dumps(activity)
        async with self._session.post(self.bot_url, data=body, headers=headers) as response:
            return response.status, await response.json() if response.content_type == "application/json" else None

    async def next(self, timeout=5):  # noqa: ASYNC109
        await self.until(lambda: len(self.posted) > self._read, timeout)
        self._read += 1
        return self.posted[self._read - 1]

    async def until(self, predicate, timeout=5):  # noqa: ASYNC109
        try:
            async with asyncio.timeout(timeout):
                while not (result := predicate()):
                    await self._changed.wait()
        except TimeoutError:
            raise TimeoutError(f"waited {timeout} s in vain; the last calls were {self.calls[-5:]}") from None
        return result

    def fail(
        self, status, *, conversation=None, method=None, times=1, retry_after=None, body=None, path=None, headers=None
    ):
        """Fail connector calls, or with `path` any route. A status of None drops the connection."""
        headers = (headers or {}) | ({} if retry_after is None else {"Retry-After": str(retry_after)})
        body = {"error": {"code": "Injected", "message": "The test asked for this."}} if body is None else body
        self._faults.append(
            _Fault(status, conversation, method, path, math.inf if times is None else times, headers, body)
        )

    def block(self, member):
        detail = json.dumps({"subCode": "MessageWritesBlocked", "details": "This person has blocked the bot."})
        self.fail(403, conversation=member.dm_id, times=None, body={"errorCode": 209, "message": detail})

    def hang(self, conversation):
        """Hold calls to a conversation, a path or "*" until `heal`. They then take effect, even if the caller left."""
        self._hung.add(conversation)

    def heal(self, drop_held=False):
        self._drops_held = drop_held
        self._faults.clear()
        self._hung.clear()
        self._wake()

    def _wake(self):
        self._changed.set()
        self._changed = asyncio.Event()

    @web.middleware
    async def _front_door(self, request, handler):
        self.last_request = request
        await request.read()
        if self._hung & _addresses(request):
            self.hanging += 1
            self._wake()
            await self.until(lambda: not self._hung & _addresses(request), timeout=None)
            self.hanging -= 1
            if self._drops_held:
                return web.Response(status=504)
        response = await self._answer(request, handler)
        self.calls.append(Call(request.method, request.path, None if response is None else response.status))
        self._wake()
        if response is None:
            request.transport.close()
            return web.Response()
        return response

    async def _answer(self, request, handler):
        if fault := next((fault for fault in self._faults if fault.strikes(request)), None):
            fault.times -= 1
            return fault.answer() if fault.status else None
        if request.match_info.http_exception:
            return _error(request.match_info.http_exception.status, "NoSuchRoute")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if "/v3/" in request.path and self.requires_token and (scheme != "Bearer" or token not in self.bot_tokens):
            return _error(401, "BotNotRegistered")
        return await handler(request)

    async def _metadata(self, request):
        return web.json_response({"issuer": self.claims()["iss"], "jwks_uri": self.url + KEYS_PATH})

    async def _key_set(self, request):
        return web.json_response({"keys": self.keys})

    async def _grant(self, request):
        form = await request.post()
        for sent, expected, status, error, code in (
            (request.match_info["tenant"], self.tenant_id, 400, "invalid_request", 90002),
            (form.get("grant_type"), "client_credentials", 400, "unsupported_grant_type", 70003),
            (form.get("client_id"), self.app_id, 400, "unauthorized_client", 700016),
            (form.get("client_secret"), self.secret, 401, "invalid_client", 7000215),
            (form.get("scope"), "https://api.botframework.com/.default", 400, "invalid_scope", 70011),
        ):
            if sent != expected:
                return web.json_response(
                    {"error": error, "error_description": f"AADSTS{code}: not {sent}"}, status=status
                )
        self.bot_tokens.add(token := secrets.token_urlsafe())
        return web.json_response({"token_type": "Bearer", "expires_in": 3600, "access_token": token})

    async def _open_dm(self, request):
        body = await request.json()
        tenants = {body.get("tenantId"), body.get("channelData", {}).get("tenant", {}).get("id")}
        if (
            tenants != {self.tenant_id}
            or body.get("bot", {}).get("id") != self.bot_id
            or len(body.get("members", [])) != 1
        ):
            return _error(400, "BadArgument")
        if member := self.members.get(body["members"][0].get("id")):
            return web.json_response({"id": member.dm_id}, status=201)
        return _error(403, "BotNotInConversationRoster")

    async def _send(self, request):
        conversation, activity = request.match_info["conversation"], await request.json()
        if not conversation.startswith(("19:", "a:")):
            return _error(404, "ConversationNotFound")
        if (objection := _objection(activity)) is not None:
            return objection
        recipient = activity.get("recipient", {}).get("id") if _is_targeted(request) else None
        if _is_targeted(request) and (not recipient or conversation.startswith("a:")):
            return _error(400, "BadArgument")
        if recipient and recipient not in self.members:
            return _error(403, "BotNotInConversationRoster")
        self.posted.append(posted := Posted(conversation, self.new_id(), activity, recipient, time.perf_counter()))
        posted.trace = request.headers.get(TRACE_HEADER)
        return web.json_response({"id": posted.id}, status=201)

    async def _update(self, request):
        activity = await request.json()
        wanted = (request.match_info["id"], _channel(request.match_info["conversation"]), _is_targeted(request))
        for posted in reversed(self.posted):
            if (posted.id, _channel(posted.conversation), bool(posted.targeted_to)) == wanted:
                break
        else:
            return _error(404, "ActivityNotFoundInConversation")
        if posted.targeted_to and "recipient" in activity:
            return _error(400, "BadArgument")
        if (objection := _objection(activity)) is not None:
            return objection
        posted.activity = activity
        posted.edits += 1
        return web.json_response({"id": posted.id})

    async def _roster(self, request):
        if request.match_info["conversation"] not in (self.team_id, self.channel_id):
            return _error(404, "ConversationNotFound")
        # Real continuation tokens are opaque, and hold characters that need escaping.
        start = int(request.query.get("continuationToken", "0").removeprefix("+/=&"))
        end = start + self.page_size
        page = {"members": [self.roster_entry(member) for member in list(self.members.values())[start:end]]}
        return web.json_response(page | ({"continuationToken": f"+/=&{end}"} if end < len(self.members) else {}))
