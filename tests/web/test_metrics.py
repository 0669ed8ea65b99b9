import re
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.core.slurm.records import Cluster, SlurmNode
from bot.web.metrics import _Snapshot
from tests.support.clusters import Login, like_the_real_one
from tests.support.tools import ROOT

TOKEN = "for-prometheus"


@pytest.fixture
async def measured(server):
    await server.stop()
    await server.start(metrics_token=TOKEN)
    return server


async def scrape(server, token=TOKEN):
    async with server.http.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {token}"}) as response:
        return response.status, await response.text()


def figures(text):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {" ".join([s.name.removeprefix("gpudibs_"), *s.labels.values()]): s.value for s in samples}


async def test_without_a_token_there_is_no_route(server):
    assert (await scrape(server, ""))[0] == 404


def test_without_a_token_the_library_is_not_loaded():
    code = "import sys, bot.cli.serve; sys.exit('prometheus_client' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_no_other_token_will_do(measured):
    for token in ("", TOKEN[:-1], "é", measured.tokens["olvi-1"]):
        assert (await scrape(measured, token))[0] == 401


async def test_the_figures_follow_the_lab_and_name_nobody(measured, teams):
    await measured.run("alice", "olvi-1", range(3))
    await measured.run("visitor", "olvi-1", [2])
    await measured.send(teams.dm(measured.bob, "reserve 2 gpus 1h olvi-1 for thesis"))
    await measured.send(teams.dm(measured.carol, "reserve 1 gpu 6h olvi-2"))
    _, text = await scrape(measured)
    expected = {
        "node_gpus olvi-1": 8,
        "node_gpus_busy olvi-1": 3,
        "node_gpus_idle olvi-1": 5,
        "node_gpus_reserved olvi-1": 2,
        "node_gpus_reserved olvi-2": 0,
        "node_memory_used_bytes olvi-1": 4 * 20000 * 2**20,
        "reservations active": 1,
        "reservations scheduled": 1,
        "outbox_waiting": 0,
        "healthy": 1,
    }
    assert {name: figures(text)[name] for name in expected} == expected
    assert not re.search(f"alice|bob|visitor|thesis|{measured.bob.entra_id}", text, re.IGNORECASE)
    manual = (ROOT / "docs/operations.md").read_text("utf-8")
    assert [name for name in re.findall(r"# TYPE (gpudibs_\w+)", text) if f"`{name}`" not in manual] == []


async def test_an_unknown_node_has_no_idle_gpus(measured):
    await measured.wait(days=2)
    of_the_node = {name: value for name, value in figures((await scrape(measured))[1]).items() if "olvi-1" in name}
    assert of_the_node == {"node_up olvi-1": 0, "node_gpus olvi-1": 8, "node_gpus_reserved olvi-1": 0}


def test_slurms_nodes_are_counted_while_it_is_known(make_lab):
    login = Login(make_lab(hardware={}, slurm={"login1": {}}), like_the_real_one())
    login.slurm.start("bob", gpu01=3)
    login.report()
    (cluster,) = login.lab.engine.state.clusters
    for known, expected in (True, [1, 4, 3, 1]), (False, [0, 4]):
        found = figures(_Snapshot([], [], {}, {}, [(cluster, known)]).text().decode())
        assert [value for name, value in found.items() if name.endswith(" gpu01")] == expected


def test_a_name_that_slurm_reports_stays_one_label():
    name = 'é"} 1 \\'
    node = SlurmNode(name, (), (), (), {}, {}, None, False, False)
    found = figures(_Snapshot([], [], {}, {}, [(Cluster("login1", {name: node}), False)]).text().decode())
    assert found[f"node_up {name}"] == 0
