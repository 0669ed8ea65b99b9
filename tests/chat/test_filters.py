"""Filters as people type them, and the answers that they get."""

import re
from dataclasses import replace
from random import Random

import pytest

from bot.chat.arguments import Arguments
from bot.chat.text import Misread
from bot.cli.simulation import Hardware
from bot.core.filters import Filter
from bot.core.hardware import GENERATIONS, MODELS
from bot.core.policy import NodeGroup
from tests.chat import typist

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
GROUPS = "abel", "Puma", "short", "pascal", "t4", "80gb", "one", "olvi-1", "sun"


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
    assert "least size" in lab.alice.says("/reserve 6h <=24gb").text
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


def read(command, groups=("abel", "puma")):
    turn, (verb, _, text) = typist.turn(), command[1:].partition(" ")
    turn.policy = replace(turn.policy, groups=dict.fromkeys(groups, NodeGroup(frozenset(["olvi-1"]))))
    arguments = Arguments(turn, typist.CHICAGO, verb, text)
    if verb == "reserve":
        return (request := arguments.request()).gpus, request.node, request.wanted
    return arguments.wanted() if verb == "watch" else (1, *arguments.node_and_filter())


def test_any_filter_reads_back_from_its_typed_form():
    random, kinds = Random(6), [*MODELS, *list(GENERATIONS) * 10]
    for _ in range(100):
        liked, disliked = (tuple(dict.fromkeys(random.sample(kinds, random.randint(0, 2)))) for _ in range(2))
        others = (random.choice([None, *each]) for each in ([8, 80], ["12", "11.8"], GROUPS))
        words = (wanted := Filter(liked, disliked, *others)).typed
        assert read(f"/free {words}", GROUPS) == (1, None, wanted)
        assert read(f"/watch olvi-2 {words} 2 gpus", GROUPS) == (2, "olvi-2", wanted)
        for form in "2 gpus 6h {}", "2 gpus {} now 6h", "{} 2 gpus 6h", "2 gpus at 4pm for 6h {} by fri 5pm":
            assert read(f"/reserve {form.format(words)}", GROUPS) == (2, None, wanted)


@pytest.mark.parametrize("command", ["/free", "/reserve 1 gpu 2h"])
def test_phrases_mean_what_they_say(command):
    meanings = {
        "group abel": "group abel",
        "the abel group": "group abel",
        "titan x pascal": "titan x",
        "TITAN X (Pascal)": "titan x",
        "titan x maxwell": "gtx titan x",
        "rtx 6000 (ada)": "rtx 6000 ada",
        "ampere a100": "a100",
        "a100 or pascal": "a100 or pascal",
        "40gb or 80gb": "40gb",
        ">40gb": "41gb",
        "Tesla K20Xm": "k20x",
        "k20m": "k20",
        "k40m": "k40",
        "neither pascal nor kepler": "not pascal not kepler",
        "a100 not pascal or kepler": "a100 not pascal not kepler",
        "no k80/k40": "not k80 not k40",
        "not titan x pascal": "not titan x",
        "all but pascal": "not pascal",
        "!pascal a100": "a100 not pascal",
        "!a100 ampere": "ampere not a100",
        "ampere but not a100": "ampere not a100",
        "not pascal but ampere": "ampere not pascal",
        "cuda 12 nodes": "cuda 12",
    }
    assert {words: read(f"{command} {words}")[2].typed for words in meanings} == meanings


@pytest.mark.parametrize("command", ["/free", "/watch 1 gpu", "/reserve 1 gpu 2h"])
def test_what_no_filter_can_say_is_refused_with_no_offer_of_the_opposite(command):
    phrases = (
        "!abel;not puma;not in puma;not group abel;not olvi-1;!olvi-1;-olvi-1;any node but olvi-1;newer than pascal;"
        "ampere or newer;>=ampere;pascal to ampere;anything beyond pascal;a100 instead of v100;don't use pascal;"
        "not cuda 12;not 40gb;not a100-40gb;under 24gb;24gb or less;exactly 40gb;40gb to 80gb;16gb 32gb;128gb ram;"
        "a100 or 80gb;a100-80gb or v100;a100 or not pascal;abel or a100"
    )
    for words in phrases.split(";"):
        with pytest.raises(Misread) as refusal:
            read(f"{command} {words}")
        assert set(refusal.value.fixes) <= {"/free"}, words


def test_doubtful_lists_are_queried_and_nodes_are_not_gpus(lab):
    offers = lab.alice.says("/free not pascal kepler").commands
    assert [read(offer)[2].typed for offer in offers] == ["not pascal not kepler", "kepler not pascal"]
    assert lab.alice.says("/free a100 pascal").commands == ["/free a100 or pascal"]
    assert lab.alice.says("/reserve 2h group odl").commands == ["/reserve 2h group old"]
    assert "counts nodes" in lab.alice.says("/reserve 2 a100 nodes 4h").text
    assert list(lab.alice.says("/free k20").data["nodes"]) == ["abel"]
    assert "abel" not in lab.alice.says("/free no k20").data["nodes"]


@pytest.mark.parametrize("words", ["group old", "kepler or pascal cuda 11 old", "not volta 6gb in old"])
def test_every_button_of_a_filtered_answer_keeps_the_filter(lab, words):
    wanted, replies = (
        read(f"/free {words}", ["old"])[2],
        {"How many": "2 gpus", "For how ": "2h", "By when ": "fri 5pm"},
    )
    answers = [lab.alice.says(f"/watch 2 gpus {words}"), lab.alice.says(f"/reserve 3 gpus 2h {words}")]
    for node in "abel", "t4":
        lab.bob.says(f"/reserve 2 gpus 1h {node} now")
    answers += map(lab.alice.says, [f"/free {words}", f"/reserve 2 gpus 1h now {words}", f"/watch 3 gpus {words}"])
    buttons = [button for answer in answers for button in answer.view.buttons]
    assert len(buttons) >= 5
    for button in buttons:
        command = f"{button.command} {replies[button.asks[:8]] if button.asks else ''}"
        assert read(re.sub("abel|t4", "olvi-1", command), ["old"])[2] == wanted
        assert "understand" not in lab.carol.says(command).text


def test_someone_whose_tier_allows_none_is_told_to_ask(make_lab):
    lab = make_lab(tiers={"guests": {"people": ["alice"], "max_gpus": 0}})
    assert "need an admin's approval" in lab.alice.says("/free olvi-1").text
    watch = lab.alice.says("/watch 2 gpus")
    assert (watch.view.title, list(lab.engine.state.watches)) == (
        "You need an admin's approval for 2 GPUs on any node",
        [],
    )
    lab.alice.presses(watch, "Ask an admin", "2h")
    lab.admin.reads("approval_request")


def test_an_undoing_is_not_taken_for_a_slip(lab):
    offers = {"unexempt x": "/exempt x off", "unassign x": "/assign x nobody", "unpause": "/resume"}
    offers |= {"unreserve R1": "/cancel R1", "uncancel R1": "/help", "unwach": "/unwatch", "declin R1": "/decline R1"}
    assert {typed: lab.admin.says(f"/{typed}").commands[0] for typed in offers} == offers
