"""Filters as people type them, and the answers that they get."""

import pytest

from bot.cli.simulation import Hardware
from bot.core.filters import Filter
from bot.core.hardware import MODELS

CLUSTER = {
    "big": Hardware(8, "NVIDIA A100-SXM4-40GB", 40536),
    "big-2": Hardware(8, "NVIDIA A100-SXM4-40GB", 40536),
    "abel": Hardware(2, "Tesla K20Xm", 5700, "11.4"),
    "puma": Hardware(8, "Tesla V100-SXM2-32GB", 32510, "11.0"),
    "ml": Hardware(4, "NVIDIA GeForce RTX 2080 Ti", 11019),
    "t4": Hardware(2, "Tesla P100-PCIE-16GB", 16280),
    "odd": Hardware(2, "NVIDIA Z9000", 8000, None),
}
A100 = Filter(("A100",))


@pytest.fixture
def lab(make_lab):
    lab = make_lab(hardware=CLUSTER, groups={"old": {"nodes": ["abel", "t4"]}}, commands_per_minute=9999)
    yield lab
    lab.ignore_unread()


def test_filters_as_typed(lab):
    typed = {
        "4 A100s 6h": (4, A100),
        "6h on an NVIDIA a100": (1, A100),
        "4 a100 gpus tomorrow 9am for 6h": (4, A100),
        "2x v100 6h": (2, Filter(("V100",))),
        "2xV100 6h": (2, Filter(("V100",))),
        "6h 4 v100s": (4, Filter(("V100",))),
        "2 p100 6h": (2, Filter(("P100",))),
        "2 h100 or a100 6h": (2, Filter(("H100", "A100"))),
        "2 2080ti 6h": (2, Filter(("RTX 2080 Ti",))),
        "2 RTX 2080 Ti 6h": (2, Filter(("RTX 2080 Ti",))),
        "2 2080s 6h": (2, Filter(("RTX 2080",))),
        "jan 15 9am ampere 6h": (1, Filter(("Ampere",))),
        "!pascal 2 gpus 6h": (2, Filter(without=("Pascal",))),
        "2 gpus not pascal or kepler 6h": (2, Filter(without=("Pascal", "Kepler"))),
        "2 gpus with 32 GB 6h": (2, Filter(gb=32)),
        "6h >=24gb": (1, Filter(gb=24)),
        "6h 24gb+": (1, Filter(gb=24)),
        "6h at least 32g": (1, Filter(gb=32)),
        "3 40gb a100s, 6h": (3, Filter(("A100",), gb=40)),
        "cuda 12 6h": (1, Filter(cuda="12")),
        "CUDA 11.8 2 gpus 6h": (2, Filter(cuda="11.8")),
        "6h cuda12": (1, Filter(cuda="12")),
        "2 gpus in old 6h": (2, Filter(group="old")),
        "6h t4": (1, Filter()),
        "6h for a100 ablation": (1, Filter()),
        "6h at 1650": (1, Filter()),
    }
    found = {}
    for text in typed:
        answer = lab.alice.says(f"/reserve {text}")
        found[text] = answer.text
        for made in list(lab.engine.state.reservations):
            found[text] = made.gpus, made.request.wanted
            assert made.request.length.total_seconds() == 6 * 3600
            lab.alice.says("/cancel")
    assert found == typed


def test_every_model_reads_back_as_it_is_written(lab):
    for model in MODELS.keys() - {"T4", "V100S"}:
        wanted = Filter((model,), gb=999)
        assert f"matches: {model}, 999 GB or more" in lab.alice.says(f"/reserve 2 gpus 6h {wanted.typed}").text


def test_free_lists_what_matches(lab):
    def nodes(text):
        return sorted(lab.alice.says(f"/free {text}").data["nodes"])

    assert nodes("40gb") == nodes("Ampere") == nodes("a100s please") == ["big", "big-2"]
    assert nodes("11gb !ampere cuda 12") == ["ml", "t4"]
    assert nodes("cuda 10") == ["abel", "ml", "puma", "t4"]
    assert nodes("on old") == ["abel", "t4"]
    assert nodes("a100 on big") == ["big"]
    assert "can't tell whether they match: GPUs on odd" in lab.alice.says("/free cuda 12").text


def test_no_match_says_why_and_what_there_is(lab):
    text = lab.alice.says("/reserve 6h cuda 13").text
    assert "No GPU matches: CUDA 13" in text
    assert "A100 40 GB: 16 GPUs · its driver supports CUDA up to 12.4" in text
    assert "V100 32 GB: 8 GPUs · too old for CUDA 13" in text
    assert lab.alice.says("/watch a100 puma").commands == ["/free a100", "/free"]
    assert not lab.reservations()


def test_doubtful_filters_are_queried_and_fixes_keep_the_rest(lab):
    assert lab.alice.says("/reserve 4g 6h").commands == ["/reserve 4 gpus 6h", "/reserve 4gb 6h"]
    assert "not for a greatest" in lab.alice.says("/reserve 6h <=24gb").text
    assert lab.alice.says("/reserve 2 a100s").commands[0] == "/reserve 2 gpus for 1h a100"


def test_a_filter_outlasts_approval_moves_and_restarts(lab):
    assert "Needs: A100" in lab.alice.says("/reserve 6 a100s 6h").text
    lab.restart()
    lab.admin.says("/approve R1")
    assert lab.slot("R1").startswith("big ")
    assert lab.alice.says("/move R1 puma").view.title == "No GPU on puma matches: A100"
    offers = lab.bob.says("/reserve 4 a100s 6h big at 1pm").commands
    assert all("a100" in offer and " big" in offer for offer in offers)
    lab.ignore_unread()
    lab.admin.says("/maintenance big 2d now")
    assert "big-2" in lab.alice.reads("displaced").commands[0]


def test_a_watch_waits_for_gpus_that_match(lab):
    job = lab.bob.runs("ml", range(3))
    assert lab.alice.says("/watch 2 2080ti").view.title == "Watching for 2 GPUs (RTX 2080 Ti) on any node"
    lab.restart()
    lab.stop(job)
    lab.wait("2m")
    assert lab.alice.reads("available").commands == ["/reserve 2 gpus ml rtx 2080 ti now"]


def test_buttons_work_where_a_node_is_named_after_its_model(make_lab):
    lab = make_lab(hardware={"a100": Hardware()})
    lab.bob.says("/reserve 4 gpus 1h a100 at 2pm")
    assert lab.alice.presses(lab.alice.says("/reserve 4 a100s 1h at 2pm"), "a100").kind == "booked"


def test_a_shell_takes_filters_too(lab):
    assert list(lab.alice.dibs("say", "free volta", node="big").data["nodes"]) == ["puma"]


def test_many_nodes_are_summed_up(make_lab):
    hardware = {f"o{number}": Hardware(1, "Tesla P100-PCIE-16GB") for number in range(1, 47)}
    lab = make_lab(hardware=hardware | {"puma": CLUSTER["puma"]}, groups={"ocelote": {"nodes": ["o*"]}})
    lab.bob.runs("o1", [0])
    text = lab.alice.says("/free").text
    assert "ocelote · P100 16 GB: 45 of 46 available\nV100 32 GB: 7 of 8 available\n" in text
    assert "To use GPU 0 on o2" in lab.alice.says("/free ocelote").text
