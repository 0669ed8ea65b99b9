import json
from dataclasses import asdict

import pytest

from bot.web.reports import LIMITS


def report_with(server, **first_gpu):
    report = asdict(server.cluster.report("olvi-1", server.now))
    report["gpus"][0].update(first_gpu)
    return json.dumps(report)


def process(**changes):
    good = {"pid": 5, "user": "alice", "mib": 9000, "age_s": 0, "computed": True, "computing": True, "display": False}
    return [good | changes]


async def test_a_token_speaks_for_its_own_node_only(server):
    assert await server.report("olvi-2", report_with(server, processes=process(), node="olvi-1")) == (204, "")
    assert [len(node.holdings) for node in server.engine.state.nodes_in_order()] == [0, 1]
    borrowed = server.tokens["olvi-2"].replace("olvi-2", "olvi-1", 1)
    for token in (borrowed, "olvi-1:", "nonsense", "olvi-1:é"):
        assert (await server.report("olvi-1", token=token))[0] == 401


async def test_tokens_are_stored_hashed(server, tmp_path):
    stored = b"".join((tmp_path / name).read_bytes() for name in ("gpudibs.db", "gpudibs.db-wal"))
    assert (b"olvi-1" in stored, server.tokens["olvi-1"].partition(":")[2].encode() in stored) == (True, False)


@pytest.mark.parametrize(
    ("first_gpu", "cause"),
    [
        ({"index": 1}, "same index"),
        ({"index": "0"}, "gpus.0.index"),
        ({"uuid": "GPU-1; reboot"}, "gpus.0.uuid"),
        ({"problem": "x" * 300}, "gpus.0.problem"),
        ({"processes": process(mib=-1)}, "processes.0.mib"),
        ({"processes": process(age_s=float("nan"))}, "processes.0.age_s"),
        ({"processes": process(age_s=1e300)}, "processes.0.age_s"),
        ({"processes": process() * 257}, "gpus.0.processes"),
        ({"processes": [{"pid": 5}]}, "Field required"),
    ],
)
async def test_a_malformed_report_names_its_fault_and_changes_nothing(server, first_gpu, cause):
    before = server.engine.state.nodes["olvi-1"]
    status, text = await server.report("olvi-1", report_with(server, **first_gpu))
    assert (status, cause in text, server.engine.state.nodes["olvi-1"]) == (400, True, before)


@pytest.mark.parametrize(
    ("body", "status"),
    [("", 400), ("[" * 9999, 400), (" " * (LIMITS.most_bytes + 1), 413)],
    ids=["empty", "deep", "large"],
)
async def test_a_body_that_is_no_report_is_refused(server, body, status):
    assert (await server.report("olvi-1", body))[0] == status


async def test_a_chunked_body_is_cut_off_at_the_limit(server):
    async def chunks():
        for _ in range(3):
            yield b" " * (LIMITS.most_bytes // 2)

    assert (await server.report("olvi-1", chunks()))[0] == 413


async def test_ages_and_memory_jitter_touch_no_table(server, tmp_path):
    log = tmp_path / "gpudibs.db-wal"
    await server.report("olvi-1", report_with(server, processes=process()))
    written = log.read_bytes()
    for seconds in range(15, 100, 15):
        await server.wait(seconds=15)
        await server.report("olvi-1", report_with(server, processes=process(age_s=seconds + 0.3, mib=9000 + seconds)))
    assert (log.read_bytes(), server.engine.state.nodes["olvi-1"].heard_at) == (written, server.now)


async def test_after_a_start_no_node_is_judged_until_it_reports(server, teams):
    await server.run("alice", "olvi-1", range(5))
    await server.stop()
    nodes, server.cluster.nodes = server.cluster.nodes, {}
    server.now = server.now.replace(hour=20)
    await server.start()
    (answer,) = await server.send(teams.dm(server.bob, "free olvi-1"))
    assert ("unknown since" in answer.text, teams.posted) == (True, [answer])
    server.cluster.nodes = nodes
    await server.report("olvi-1")
    await teams.until(lambda: teams.posted[-1].conversation == server.alice.dm_id)


async def test_health_needs_no_credential(server):
    async with server.http.get(f"{server.url}/healthz") as response:
        assert await response.json() == {"status": "ok"}


async def test_a_body_in_a_false_encoding_is_refused(server):
    headers = {"Authorization": f"Bearer {server.tokens['olvi-1']}", "Content-Encoding": "gzip"}
    async with server.http.post(f"{server.url}/api/report", data=b"not gzip", headers=headers) as response:
        assert response.status == 415
