"""No secret reaches a log, however a request goes wrong."""

import json
import logging
from urllib.parse import urlsplit


async def test_no_secret_is_logged(guarded, teams, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    await guarded.send(teams.dm(guarded.bob, "/link"))
    (offer,) = guarded.engine.state.codes
    secrets = {teams.secret, offer.code, guarded.engine.state.lab.link_key}
    for door in guarded.doors.values():
        secrets.add(secret := door.token or max(urlsplit(door.url).path.split("/"), key=len))
        good = door.head()
        for sent in (
            good.replace(b" HTTP/1.1", b" HTTP/9"),
            good.replace(b" HTTP/1.1", b"\x01 HTTP/1.1"),
            good.replace(b"\r\n\r\n", b"\x00\r\n\r\n"),
            good.replace(b"Authorization:", b"Authorization :"),
            door.head(f"X: {secret}{'y' * 9000}"),
            door.head("Transfer-Encoding: chunked") + f"z{secret}\r\n".encode(),
        ):
            assert await door.status_of(sent) == 400, sent[:80]
        if door.method == "POST":
            await guarded.knock(door, json.dumps({"type": [secret], "text": [offer.code]}))

    guarded.fill_the_disk()
    await guarded.call("rsmith", "link", offer.code)
    for command in "/link", "/calendar":
        await guarded.send(teams.dm(guarded.alice, command))
    guarded.fill_the_disk(False)

    teams.fail(400, times=3)
    await guarded.send(teams.dm(guarded.ada, "/dashboard"))

    async def break_down(*_):
        raise RuntimeError("a fault of the bot's own")

    monkeypatch.setattr(guarded.engine.history, "reservations", break_down)
    assert (await guarded.knock(guarded.doors["/calendar{rest:.*}"]))[0] == 500

    log = caplog.text
    assert ("a fault of the bot's own" in log, "A command was turned down" in log) == (True, True)
    assert [
        secret for secret in (secrets | teams.bot_tokens) - {"healthz"} if secret[-20:] in log or secret[:20] in log
    ] == []
