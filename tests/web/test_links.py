"""Who gets a link, and whom it lets in."""

import logging
import subprocess
import sys
from dataclasses import replace

import pytest

from bot.chat import links
from bot.core.state import Turn
from tests.support.server import Server


async def test_a_link_asked_for_in_the_channel_comes_privately_and_outlives_a_restart(tmp_path, teams, get, caplog):
    caplog.set_level(logging.DEBUG)
    server = Server(tmp_path, teams, 'url = "https://lab.example/gpus/"')
    await server.start()
    try:
        await server.send(teams.mention(server.alice, "/dashboard"))
        await teams.until(lambda: len(teams.posted) >= 2)
        (card,) = [posted for posted in teams.posted if "lab.example/gpus" in str(vars(posted))]
        assert "thread" not in card.conversation
        path = str(vars(card)).partition("https://lab.example/gpus")[2].partition("'")[0]
        await server.restart()
        for _ in range(3):  # as after a scanner and a preview
            response = await get(server.url + path)
    finally:
        await server.stop()
    token = path.split("/")[2]
    assert "Alice" in response.words and 'href="/' not in response.words
    assert token not in response.words + caplog.text
    assert not any(token.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.parametrize("command", ["/dashboard", "/calendar"])
def test_without_an_address_it_says_what_to_set(lab, command):
    answer = lab.alice.says(command)
    assert answer.kind == "refused"
    assert 'url = "https://' in answer.text


@pytest.mark.parametrize("page", ["now", "week", "history", "usage.csv"])
async def test_a_link_is_kept_from_caches_and_referrers_and_expires(site, get, page):
    url = await site.link("alice", page)
    await site.at("20:59")
    headers = (await get(url)).headers
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "no-referrer")
    await site.at("21:00")
    refusal = await get(url, 403)
    assert "<code>/dashboard</code>" in refusal.words
    assert "olvi" not in refusal.words and "alice" not in refusal.words


async def test_any_change_to_a_link_shuts_it(site, get):
    base, token, _ = (await site.link("alice")).rsplit("/", 2)
    feed = (await site.says("alice", "/calendar")).data["url"].rpartition("/")[2].removesuffix(".ics")
    altered = [token[:place] + chr(ord(letter) ^ 1) + token[place + 1 :] for place, letter in enumerate(token)]
    answers = {(await get(f"{base}/{other}/now", 403)).words for other in [*altered, token[:-1], token + "é", "", feed]}
    assert answers == {(await get(base, 403)).words}


async def test_nothing_is_let_in_before_there_is_a_key(site, get):
    turn = Turn(site.engine.policy, site.engine.state, site.sandbox.now())
    token = links._serializer(turn, links.DASHBOARD_PATH).dumps(["admin", 2**32, 1])
    await get(f"{turn.policy.url}/dashboard/{token}/now", 403)


async def test_someone_who_leaves_loses_their_links(site, get):
    urls = [await site.link("alice"), (await site.says("alice", "/calendar")).data["url"]]
    await site.engine.set_roster(person for person in site.engine.state.people if person.id != "alice")
    for url in urls:
        await get(url, 403)


async def test_admin_rights_need_a_link_from_chat_and_todays_settings(site, get):
    await site.run("bob", "olvi-1", [0])
    await site.at("10:00")
    from_chat, from_shell = await site.link("admin", "usage.csv"), await site.link("admin", "usage.csv", node="olvi-1")
    assert "bob" in (await get(from_chat)).words
    assert "bob" not in (await get(from_shell)).words
    site.engine.policy = replace(site.engine.policy, admins=frozenset())
    assert "bob" not in (await get(from_chat)).words


def test_the_server_starts_without_the_pages_libraries():
    check = "import sys, bot.cli.serve; sys.exit(bool({'jinja2', 'icalendar'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
