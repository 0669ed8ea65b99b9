"""Each file in deploy/examples, asked what is typical of its cluster."""

import tomllib

import pytest

from bot.cli.settings import read_settings
from bot.cli.simulation import OLVI, Hardware
from tests.support.clusters import Login, PretendSlurm
from tests.support.tools import ROOT

EXAMPLES = ROOT / "deploy" / "examples"


@pytest.fixture
def example(make_lab):
    def load(name, hardware):
        read_settings(file := EXAMPLES / f"{name}.toml")
        return make_lab(hardware=hardware, **tomllib.loads(file.read_text().replace("carol@lab.example", "carol")))

    return load


def line(heard):
    return heard.data["sbatch"].removeprefix("sbatch ").removesuffix(" job.sh")


def test_every_example_is_tested_and_documented():
    names, guide = {file.stem for file in EXAMPLES.iterdir()}, (ROOT / "docs" / "clusters.md").read_text()
    assert names == {"olvi", "tiers", "two-clusters", "old-and-new", "multi-node"}
    assert all(f"examples/{name}.toml" in guide for name in names)


def test_olvi_keeps_a_spare_and_says_nothing_of_slurm(example):
    lab = example("olvi", OLVI)
    lab.bob.runs("olvi-1", range(4))
    assert lab.free("olvi-1") == ([4, 5, 6, 7], 3)
    assert "slurm" not in "".join(lab.alice.says(text).text for text in ("/free", "/mine", "/help", "/rules")).lower()


def test_tiers_choose_the_qos_and_hardware_the_gpus(example):
    lab, slurm = example("tiers", {"lab-1": Hardware(8, "NVIDIA GeForce RTX 2080 Ti", 11264)}), PretendSlurm()
    slurm.partition("gpu", 72, default=True)
    slurm.partition("short", 1)
    slurm.partition("preempt", 72)
    slurm.add(["c1"], {"pascal": 8}, "gpu preempt", "gmem12")
    slurm.add(["c2"], {"volta": 8}, "gpu preempt", "gmem32")
    slurm.add(["c3"], {"ampere": 8}, "gpu preempt", "gmem48")
    slurm.add(["c4"], {"ampere": 8}, "gpu preempt", "gmem80")
    slurm.add(["c5"], {"ampere": 8}, "short", "gmem48")
    login = Login(lab, slurm)

    def alice(words):
        return line(lab.alice.says(f"/reserve {words}"))

    assert alice("2 gpus 6h ampere") == "--partition=gpu --qos=normal --gres=gpu:ampere:2 --time=06:00:00"
    assert alice("2 gpus 6h 80gb") == "--partition=gpu --qos=normal --constraint=gmem80 --gres=gpu:2 --time=06:00:00"
    assert "'--constraint=gmem32|gmem48|gmem80'" in alice("1 gpu 6h !pascal slurm")
    assert alice("1 gpu 1d preemptible") == "--partition=preempt --qos=preempt --gres=gpu:1 --time=1-00:00:00"
    assert "--qos=funded" in line(lab.carol.says("/reserve 8 gpus 6h ampere"))
    slurm.start("bob", c3=8, c4=8)
    login.report()
    assert alice("8 gpus 1h ampere") == "--partition=short --qos=burst --gres=gpu:8 --time=01:00:00"

    assert lab.free("lab-1")[1] == 6
    lab.alice.says("/reserve 8 gpus 1h tomorrow 9am")
    lab.carol.says("/reserve 6 gpus 6h wed 9am")
    assert (lab.status("R1"), lab.status("R2")) == ("scheduled", "scheduled")


def test_two_clusters_go_by_name_and_one_has_a_cap(example):
    lab, puma, ocelote = example("two-clusters", {}), PretendSlurm(), PretendSlurm()
    for slurm in puma, ocelote:
        slurm.partition("gpu_standard", 240, restricted=True)
    puma.add([f"r5u{number}n1" for number in range(13, 21)], {"volta": 4}, "gpu_standard", "v100s")
    ocelote.add([f"i16n{number}" for number in range(24)], {"pascal": 1}, "gpu_standard", "p100")
    ocelote.add([f"i18n{number}" for number in range(22)], {"pascal": 2}, "gpu_standard", "p100")
    for number in range(10):
        ocelote.start("alice", **{f"i16n{number}": 1})
    Login(lab, puma, "puma-login"), Login(lab, ocelote, "ocelote-login")

    assert lab.bob.says("/free").view.title == "90 GPUs available"
    assert lab.bob.says("/free ocelote").view.title == "Slurm on ocelote-login: 58 GPUs available (in ocelote)"
    capped = lab.alice.says("/reserve 1 gpu 6h on ocelote")
    assert line(capped) == "--partition=gpu_standard --account=our-group --gres=gpu:1 --time=06:00:00"
    assert "Run this on ocelote-login" in capped.text
    for heard in capped, lab.alice.says("/mine"):
        assert "runs 10 jobs of yours at once, and you have 10 running" in heard.text
    assert "Run this on puma-login" in lab.alice.says("/reserve 4 v100s 6h").text


def test_cuda_finds_the_new_nodes_and_the_old_retire(example):
    old, new = Hardware(2, "Tesla K20Xm", 5700, "11.4"), Hardware(4, "NVIDIA GeForce RTX 2080 Ti", 11264, "12.4")
    lab = example("old-and-new", {"abel-1": old, "abel-2": old, "ml1": new})
    assert list(lab.alice.says("/free cuda 12").data["nodes"]) == ["ml1"]
    lab.alice.says("/reserve 4 gpus 6h cuda 12 tomorrow 9am")
    lab.alice.says("/reserve 2 gpus 6h abel-2 tomorrow 9am")
    assert (lab.status("R1"), lab.status("R2")) == ("scheduled", "scheduled")
    lab.admin.says("/maintenance abel-1 retire")
    assert list(lab.alice.says("/free cuda 10").data["nodes"]) == ["abel-2", "ml1"]


def test_a_job_spans_nodes_and_shows_in_mine(example):
    lab, slurm = example("multi-node", {}), PretendSlurm()
    slurm.partition("gpu-a100", 24)
    slurm.add([f"bgn{number}" for number in range(1001, 1043)], {"A100": 4}, "gpu-a100", "80gb")
    slurm.start("alice", bgn1001=4, bgn1002=4, bgn1003=4)
    Login(lab, slurm)
    expected = "--partition=gpu-a100 --account=our-project --nodes=4 --gres=gpu:4 --time=12:00:00"
    assert line(lab.alice.says("/reserve 16 gpus 12h")) == expected
    assert "Job 101: 12 GPUs on bgn[1001-1003] · running for 10m" in lab.alice.says("/mine").text
