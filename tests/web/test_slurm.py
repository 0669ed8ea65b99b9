"""The login node's routes, and Slurm's nodes on the dashboard."""

import asyncio
import json
from dataclasses import asdict

import pytest

from bot.chat.call import Ask
from bot.engine import estimates
from bot.engine.engine import Source
from tests.support.admin import gpudibs
from tests.support.clusters import like_the_real_one
from tests.support.schemas import check_card
from tests.support.server import Server

RULES = 'stale_after = "1d"\nurl = "https://bot.example"\n[slurm.login1]\n[slurm.login2]\n'


@pytest.fixture
async def server(tmp_path, teams):
    server = Server(tmp_path, teams, RULES)
    await server.start()
    for login in "login1", "login2":
        server.tokens[login] = await server.engine.add_node(login)
    yield server
    await server.stop()


async def post(server, path, body, node="login1"):
    headers = {"Authorization": f"Bearer {server.tokens.get(node, node)}"}
    async with server.http.post(f"{server.url}/api/{path}", data=json.dumps(body), headers=headers) as response:
        return response.status, await response.text()


async def listening(server):
    assert (await post(server, "slurm", asdict(like_the_real_one().report())))[0] == 204
    poll = asyncio.create_task(post(server, "slurm/questions", {"answers": []}))
    async with asyncio.timeout(5):
        while not server.engine.estimates.is_listening("login1"):  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    return poll


async def test_only_a_login_node_speaks_for_slurm(server):
    report = asdict(like_the_real_one().report())
    for path, body in ("slurm", report), ("slurm/questions", {"answers": []}):
        assert (await post(server, path, body, "nonsense"))[0] == 401
        status, cause = await post(server, path, body, "olvi-1")
        assert (status, "[slurm.olvi-1]" in cause) == (403, True)
    assert (await server.report("olvi-1", token=server.tokens["login1"]))[0] == 403
    assert (await post(server, "slurm", report | {"age_s": -1}))[0] == 400
    vast = report["nodes"][0] | {"gpus": [report["nodes"][0]["gpus"][0] | {"count": 1024}] * 64}
    assert (await post(server, "slurm", report | {"nodes": [vast] * 2}))[0] == 400
    assert not list(server.engine.state.clusters)


@pytest.mark.parametrize(
    ("answer", "by", "expected"),
    [
        ({"starts_in_s": 7200}, "login1", "Mon 11:00 CST, by Slurm's estimate"),
        ({"refusal": "QOSMaxGRESPerUser"}, "login1", "QOSMaxGRESPerUser"),
        ({"problem": "busy"}, "login1", None),
        ({"starts_in_s": 7200}, "login2", None),
    ],
)
async def test_reserve_carries_slurms_word_if_it_comes_in_time(server, teams, monkeypatch, answer, by, expected):
    monkeypatch.setattr(estimates, "PATIENCE_SECONDS", 0.1 if by == "login2" else 5)
    poll = await listening(server)
    reply = asyncio.create_task(server.send(teams.mention(server.alice, "/reserve 2 gpus 6h slurm")))
    (question,) = json.loads((await poll)[1])["questions"]
    assert (question["request"]["gpus_per_node"], question["request"]["minutes"]) == (2, 360)
    poll = asyncio.create_task(post(server, "slurm/questions", {"answers": [answer | {"id": question["id"]}]}, by))
    (card,) = await reply
    check_card(card.card)
    assert "--gres=gpu:2" in card.text
    assert expected in card.text if expected else "estimate" not in card.text
    server.engine.estimates.close()
    await poll


async def test_an_open_poll_is_answered_when_the_server_stops(server):
    poll = await listening(server)
    await server.stop()
    assert await poll == (200, '{"questions": []}')


async def test_the_dashboard_shows_slurms_nodes_and_no_login_node(server):
    slurm = like_the_real_one()
    slurm.start("<b>alice", gpu01=2)
    await post(server, "slurm", asdict(slurm.report()))
    await server.wait(minutes=30)
    link = (await server.engine.ask(Ask(server.ada.entra_id, "/dashboard"), Source())).data["url"]
    for page, words in ("now", "job 101"), ("week", "GPUs 0, 1"), ("history", "&lt;b&gt;alice"):
        async with server.http.get(link.replace("https://bot.example", server.url).removesuffix("now") + page) as got:
            html = await got.text()
        assert (got.status, words in html, "<b>alice" in html, "<h2>login1" in html) == (200, True, False, False)


async def test_doctor_says_what_a_cluster_lacks(server):
    slurm = like_the_real_one()
    slurm.add(["olvi-1"], {"a100": 8}, "gpu")
    await post(server, "slurm", asdict(slurm.report()))
    await post(server, "slurm", asdict(slurm.report(problem="squeue: \x1b[2Jtimed out")), "login2")
    file = server.settings_file
    file.write_text(file.read_text().replace("https://bot.example", server.url))  # doctor calls it
    _, out, _ = await gpudibs(file, "doctor")
    out = " ".join(out.split())
    assert "ok slurm login1 reports 12 GPUs on 3 nodes" in out
    assert "the lab's own or another cluster's: olvi-1" in out
    assert "login1 is not taking questions" in out
    assert "FAIL slurm login2 cannot read Slurm: squeue: \ufffd[2Jtimed out" in out


async def test_a_lab_without_slurm_says_what_its_settings_lack(tmp_path_factory, teams):
    await (plain := Server(tmp_path_factory.mktemp("plain"), teams)).start()
    answers = [await post(plain, path, {}, "olvi-1") for path in ("slurm", "slurm/questions")]
    await plain.stop()
    assert [(status, "[slurm.olvi-1]" in cause) for status, cause in answers] == [(403, True)] * 2
