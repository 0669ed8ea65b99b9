import asyncio
import json
import time
from types import SimpleNamespace

import aiohttp
import jwt
import pytest
from botframework.connector.auth import ChannelValidation, JwtTokenExtractor, SimpleCredentialProvider
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.utils import base64url_encode

from bot.teams import auth
from bot.teams.auth import KeysUnavailable, TokenChecker, Unauthenticated
from tests.support.fake_teams import KEYS_PATH, OPENID_PATH, private_key, published_key


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
async def checker(teams, clock):
    async with aiohttp.ClientSession() as session:
        yield TokenChecker(session, teams.settings, lambda: clock.now)


@pytest.fixture
def botbuilder_accepts(teams, monkeypatch):
    monkeypatch.setattr(ChannelValidation, "open_id_metadata_endpoint", teams.settings.openid_url)
    monkeypatch.setattr(JwtTokenExtractor, "metadataCache", {})
    monkeypatch.setenv("no_proxy", "*")

    async def accepts(header, channel_id="msteams"):
        # Not JwtTokenValidation, which sends some issuers to emulator and skill checks with Microsoft's hosts built in.
        validation = ChannelValidation.authenticate_channel_token_with_service_url(
            header, SimpleCredentialProvider(teams.app_id, teams.secret), teams.service_url, channel_id
        )
        try:
            await asyncio.to_thread(asyncio.run, validation)
        except Exception:
            return False
        finally:
            assert set(JwtTokenExtractor.metadataCache) == {teams.settings.openid_url}
        return True

    return accepts


def bearer(teams, **claims):
    return f"Bearer {teams.token(**claims)}"


def in_seconds(seconds):
    return int(time.time()) + seconds


def handmade(teams, key=None, signed_with="RS256", **header):
    """A token with a header or a key that PyJWT would refuse to write."""
    header = {"alg": signed_with, "kid": teams.key_id} | header
    parts = ({name: value for name, value in header.items() if value is not None}, teams.claims())
    message = b".".join(base64url_encode(json.dumps(part).encode()) for part in parts)
    signature = jwt.get_algorithm_by_name(signed_with).sign(message, key or private_key(teams.key_id))
    return f"Bearer {message.decode()}.{base64url_encode(signature).decode()}"


def public_pem(teams):
    return private_key(teams.key_id).public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def with_part(teams, index, content):
    parts = teams.token().split(".")
    parts[index] = base64url_encode(content.encode()).decode()
    return f"Bearer {'.'.join(parts)}"


def key_fetches(teams):
    return sum(call.path == OPENID_PATH for call in teams.calls)


GOOD = {
    "as Teams sends it": bearer,
    "made by hand": handmade,
    "expired, within the skew": lambda t: bearer(t, nbf=in_seconds(-3600), exp=in_seconds(-290)),
    "early, within the skew": lambda t: bearer(t, nbf=in_seconds(290)),
    "no start": lambda t: bearer(t, nbf=None),
    "unknown claims": lambda t: bearer(t, mood="fine"),
}

BAD = {
    "no header": (lambda t: None, "no bearer token"),
    "empty header": (lambda t: "", "no bearer token"),
    "no token": (lambda t: "Bearer ", "no bearer token"),
    "no scheme": (lambda t: t.token(), "no bearer token"),
    "another scheme": (lambda t: f"Basic {t.token()}", "no bearer token"),
    "lower-case scheme": (lambda t: f"bearer {t.token()}", "no bearer token"),
    "two spaces": (lambda t: f"Bearer  {t.token()}", "no bearer token"),
    "trailing words": (lambda t: f"{bearer(t)} please", "no bearer token"),
    "two parts": (lambda t: bearer(t).rpartition(".")[0], "no bearer token"),
    "undecodable bytes": (lambda t: "Bearer \udcff.é.x", "no bearer token"),
    "not base64": (lambda t: "Bearer a.b.c", "malformed"),
    "header is not JSON": (lambda t: with_part(t, 0, "hello"), "malformed"),
    "header is a list": (lambda t: with_part(t, 0, "[]"), "malformed"),
    "header nests too deep": (lambda t: with_part(t, 0, "[" * 5000), "malformed"),
    "unknown critical extension": (lambda t: handmade(t, crit=["x"], x=1), "malformed"),
    "alg none": (lambda t: handmade(t, signed_with="none"), "RS256"),
    "HS256 keyed with the public key": (lambda t: handmade(t, public_pem(t), "HS256"), "RS256"),
    "RS384": (lambda t: handmade(t, signed_with="RS384"), "RS256"),
    "PS256": (lambda t: handmade(t, signed_with="PS256"), "RS256"),
    "no alg": (lambda t: handmade(t, alg=None), "RS256"),
    "no key id": (lambda t: handmade(t, kid=None), "names no signing key"),
    "key id is a list": (lambda t: handmade(t, kid=[t.key_id]), "malformed"),
    "unknown key id": (lambda t: handmade(t, kid="other"), "unknown key"),
    "another key under a known id": (lambda t: handmade(t, private_key("other")), "Signature verification"),
    "brings its own key": (
        lambda t: handmade(t, private_key("other"), jwk=published_key("other")),
        "Signature verification",
    ),
    "no signature": (lambda t: with_part(t, 2, ""), "Signature verification"),
    "altered claims": (lambda t: with_part(t, 1, json.dumps(t.claims(extra=1))), "Signature verification"),
    "another issuer": (lambda t: bearer(t, iss="https://issuer.example"), "issuer"),
    "part of the issuer": (lambda t: bearer(t, iss=auth.ISSUER[:-4]), "issuer"),
    "longer issuer": (lambda t: bearer(t, iss=f"{auth.ISSUER}.example"), "issuer"),
    "no issuer": (lambda t: bearer(t, iss=None), '"iss"'),
    "another bot": (lambda t: bearer(t, aud=t.tenant_id), "Audience"),
    "several bots": (lambda t: bearer(t, aud=[t.app_id, t.tenant_id]), "claim format"),
    "no audience": (lambda t: bearer(t, aud=None), '"aud"'),
    "expired, past the skew": (lambda t: bearer(t, nbf=in_seconds(-3600), exp=in_seconds(-301)), "expired"),
    "early, past the skew": (lambda t: bearer(t, nbf=in_seconds(310)), "not yet valid"),
    "issued in the future": (lambda t: bearer(t, iat=in_seconds(310)), "not yet valid"),
    "expiry is a word": (lambda t: bearer(t, exp="never"), "must be an integer"),
    "another service URL": (lambda t: bearer(t, serviceurl=f"{t.url}/emea/"), "serviceUrl"),
    "part of the service URL": (lambda t: bearer(t, serviceurl=t.service_url.rstrip("/")), "serviceUrl"),
    "spellings that disagree": (lambda t: bearer(t, serviceurl=t.url, serviceUrl=t.service_url), "serviceUrl"),
    "no service URL": (lambda t: bearer(t, serviceurl=None), "names no service URL"),
    "claim with a capital U": (lambda t: bearer(t, serviceurl=None, serviceUrl=t.service_url), "names no service URL"),
    "service URL is a list": (lambda t: bearer(t, serviceurl=[t.service_url]), "names no service URL"),
}


async def refusal(teams, checker, header, channel_id="msteams"):
    """Why we refuse the header, or None if we accept it."""
    try:
        (await checker.check(header)).covers(teams.service_url, channel_id)
    except Unauthenticated as error:
        return str(error)
    return None


@pytest.mark.parametrize("make", GOOD.values(), ids=GOOD)
async def test_we_and_botbuilder_accept_a_good_token(teams, checker, botbuilder_accepts, make):
    assert await refusal(teams, checker, make(teams)) is None
    assert await botbuilder_accepts(make(teams))


@pytest.mark.parametrize(("make", "cause"), BAD.values(), ids=BAD)
async def test_we_refuse_what_botbuilder_refuses(teams, checker, botbuilder_accepts, make, cause):
    header = make(teams)
    assert not await botbuilder_accepts(header)
    reason = await refusal(teams, checker, header)
    assert cause in reason
    assert "eyJ" not in reason  # how each encoded part of a token starts


async def test_we_and_botbuilder_refuse_a_channel_that_the_key_is_not_endorsed_for(teams, checker, botbuilder_accepts):
    assert not await botbuilder_accepts(bearer(teams), "slack")
    assert "not endorsed" in await refusal(teams, checker, bearer(teams), "slack")


@pytest.mark.parametrize(
    ("claims", "endorsements", "channel_id", "cause"),
    [
        ({"exp": None}, ["msteams"], "msteams", '"exp"'),
        ({}, [], "msteams", "not endorsed"),
        ({}, ["msteams"], None, "not endorsed"),
        ({}, ["msteams"], [], "not endorsed"),
    ],
)
async def test_we_are_stricter_than_botbuilder(
    teams, checker, botbuilder_accepts, claims, endorsements, channel_id, cause
):
    teams.keys = [published_key(teams.key_id, endorsements)]
    assert await botbuilder_accepts(bearer(teams, **claims), channel_id)
    assert cause in await refusal(teams, checker, bearer(teams, **claims), channel_id)


@pytest.mark.parametrize("missing", [None, ""])
async def test_a_missing_service_url_matches_nothing(teams, checker, missing):
    for header in (bearer(teams), bearer(teams, serviceurl=missing)):
        credential = await checker.check(header)
        with pytest.raises(Unauthenticated):
            credential.covers(missing, "msteams")


async def test_an_accepted_token_is_judged_afresh_once_its_time_or_key_changes(teams, checker, clock, monkeypatch):
    header, decode, decoded = bearer(teams), jwt.decode, []
    monkeypatch.setattr(jwt, "decode", lambda *given, **how: decoded.append(1) or decode(*given, **how))

    async def checks(ahead=0):
        monkeypatch.setattr(auth, "time", SimpleNamespace(time=lambda: time.time() + ahead))
        before = len(decoded)
        await checker.check(header)
        return len(decoded) - before

    assert [await checks(), await checks(), await checks(-60), await checks(), await checks(7200)] == [1, 0, 1, 0, 1]
    assert [await checks(), await checks()] == [1, 0]
    assert "not valid" in await refusal(teams, checker, header[:-8] + "A" * 8)
    teams.keys = [published_key(teams.key_id, [])]
    clock.now += auth.KEYS_LIFETIME
    assert "not endorsed" in await refusal(teams, checker, header)


async def test_a_rotated_key_is_fetched_once_and_the_old_one_dropped(teams, checker, clock, botbuilder_accepts):
    old = bearer(teams)
    await checker.check(old)
    teams.rotate_keys()
    clock.now += auth.FETCH_PAUSE
    assert await asyncio.gather(*(refusal(teams, checker, bearer(teams)) for _ in range(10))) == [None] * 10
    assert key_fetches(teams) == 2
    assert "unknown key" in await refusal(teams, checker, old)
    assert await botbuilder_accepts(bearer(teams))
    assert not await botbuilder_accepts(old)


async def test_unknown_key_ids_buy_one_fetch_a_minute(teams, checker, clock):
    for clock.now in range(0, 180, 10):
        assert "unknown key" in await refusal(teams, checker, handmade(teams, kid=f"guess-{clock.now}"))
    assert key_fetches(teams) == 3


async def test_a_withdrawn_key_stops_working_within_a_day(teams, checker, clock):
    old = bearer(teams)
    await checker.check(old)
    teams.rotate_keys()
    clock.now = auth.KEYS_LIFETIME - 1
    assert await refusal(teams, checker, old) is None
    assert key_fetches(teams) == 1
    clock.now += 1
    assert "unknown key" in await refusal(teams, checker, old)


OUTAGES = {
    "server error": lambda t: t.fail(500, path=OPENID_PATH),
    "lost connection": lambda t: t.fail(None, path=KEYS_PATH, times=None),
    "redirect": lambda t: t.fail(302, path=KEYS_PATH, headers={"Location": KEYS_PATH}),
    "a web page": lambda t: t.fail(200, path=OPENID_PATH, body="<html>"),
    "no jwks_uri": lambda t: t.fail(200, path=OPENID_PATH, body={}),
    "a list for a key set": lambda t: t.fail(200, path=KEYS_PATH, body=[]),
    "no keys": lambda t: t.fail(200, path=KEYS_PATH, body={"keys": []}),
}


@pytest.mark.parametrize("outage", OUTAGES.values(), ids=OUTAGES)
async def test_old_keys_outlast_a_failed_refresh(teams, checker, clock, outage):
    await checker.check(bearer(teams))
    outage(teams)
    clock.now += auth.KEYS_LIFETIME
    assert [await refusal(teams, checker, bearer(teams)) for _ in range(3)] == [None] * 3
    assert key_fetches(teams) == 2


@pytest.mark.parametrize("outage", OUTAGES.values(), ids=OUTAGES)
async def test_nothing_is_judged_until_keys_arrive(teams, checker, clock, outage):
    outage(teams)
    for _ in range(3):
        with pytest.raises(KeysUnavailable):
            await checker.check(bearer(teams))
    assert key_fetches(teams) == 1
    teams.heal()
    clock.now += auth.FETCH_PAUSE_WITHOUT_KEYS
    assert await refusal(teams, checker, bearer(teams)) is None


async def test_a_silent_key_server_times_out(teams, checker, monkeypatch):
    monkeypatch.setattr(auth, "TIMEOUT", aiohttp.ClientTimeout(total=0.02))
    teams.hang(OPENID_PATH)
    with pytest.raises(KeysUnavailable):
        await checker.check(bearer(teams))


async def test_a_slow_refresh_holds_up_no_other_known_token(teams, checker, clock):
    await checker.check(bearer(teams))
    teams.hang(KEYS_PATH)
    clock.now += auth.KEYS_LIFETIME
    refreshing = asyncio.create_task(refusal(teams, checker, bearer(teams)))
    await teams.until(lambda: teams.hanging)
    assert await refusal(teams, checker, bearer(teams)) is None
    assert not refreshing.done()
    teams.heal()
    assert await refreshing is None


async def test_unusable_keys_do_not_spoil_the_set(teams, checker):
    other = published_key("other")
    teams.keys[:0] = [
        None,
        {"kid": "shared", "kty": "oct", "k": "c2VjcmV0"},
        {"kid": "hollow", "kty": "RSA"},
        other | {"n": "!"},
        other | {"e": "AA"},
        other | {"kid": ["other"]},
        other | {"endorsements": "msteams"},
    ]
    assert await refusal(teams, checker, bearer(teams)) is None
    assert "unknown key" in await refusal(teams, checker, handmade(teams, private_key("other"), kid="other"))
