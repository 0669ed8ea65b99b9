"""A node with two models is booked per model."""

import pytest

from bot.cli.simulation import Cards, Hardware

A100, V100 = "NVIDIA A100-SXM4-40GB", "Tesla V100-SXM2-32GB"
MIXED = Hardware(4, A100, also=(Cards(4, V100),))


@pytest.fixture
def lab(make_lab):
    return make_lab(hardware={"mix": MIXED})


def indices(lab, key):
    return list(lab.reservations()[key].indices)


def test_the_humbler_model_goes_first_and_the_spare_is_the_nodes(lab):
    assert "3 GPUs on mix (V100 32 GB)" in lab.alice.says("/reserve 3 gpus 1h now").text
    assert "(A100 40 GB)" in lab.bob.says("/reserve 4 gpus 1h now").text
    assert (indices(lab, "R1"), indices(lab, "R2")) == ([4, 5, 6], [0, 1, 2, 3])
    assert lab.carol.says("/reserve 1 gpu 1h now").kind == "refused"
    assert lab.carol.says("/reserve 1 a100 5m now").kind == "refused"
    assert lab.carol.says("/reserve 1 gpu 5m now").kind == "booked"
    assert "one model on one node, so 4 GPUs is the most" in lab.dave.says("/reserve 5 gpus 1h").text
    lab.ignore_unread()


def test_free_and_the_schedule_show_each_model(lab):
    lab.bob.runs("mix", [0])
    lab.alice.says("/reserve 2 v100 1h at 3pm")
    assert lab.free("mix") == ([1, 2, 3, 4, 5, 6, 7], 6)
    assert lab.alice.says("/free a100").data["nodes"] == {"mix": {"idle": [1, 2, 3], "available": 3}}
    text = lab.alice.says("/free").text
    assert "V100 32 GB: GPUs 4–7 · 4 available\nA100 40 GB: GPUs 0–3 · 3 available" in text
    assert "CUDA_VISIBLE_DEVICES=4,5,6,7" in text
    rows = dict(lab.alice.says("/schedule").view.blocks[0].rows)
    assert ("▄" in "".join(rows["mix V100 32 GB"]), "▄" in "".join(rows["mix A100 40 GB"])) == (True, False)


def test_only_jobs_on_its_model_are_covered_or_asked_to_go(lab):
    lab.bob.runs("mix", [0, 1])
    lab.wait("5m")
    lab.carol.runs("mix", [4])
    lab.alice.runs("mix", [5])
    assert "Depends on running jobs" in lab.alice.says("/reserve 3 a100s 2h at 1pm").text
    lab.bob.reads("heads_up")
    lab.at("13:00")
    lab.bob.reads("make_room", at="12:30")
    lab.bob.reads("make_room", at="13:00")
    lab.alice.reads("blocked")
    assert indices(lab, "R1") == [2, 3]


def test_running_jobs_are_adopted_on_their_own_model(lab):
    lab.alice.runs("mix", [0, 1])
    lab.alice.says("/reserve 2 gpus 1h now")
    lab.alice.reads("starting")
    assert indices(lab, "R1") == [0, 1]


def test_changes_keep_the_model(lab):
    lab.alice.says("/reserve 3 gpus 1h at 2pm")
    lab.bob.says("/reserve 1 v100 3h at 2pm")
    assert lab.alice.says("/resize R1 4").kind == "refused"
    lab.alice.says("/move R1 3pm")
    assert lab.reservations()["R1"].slot.model == V100


def test_a_claim_moves_only_what_is_on_its_model(lab):
    lab.alice.says("/reserve 3 a100s 3h at 2pm")
    lab.bob.says("/reserve 1 v100 3h at 2pm")
    lab.carol.says("/reserve 2 a100s 3h after 2pm by 5pm")
    lab.alice.reads("deadline_conflict")
    lab.alice.says("/accept R3")
    assert (lab.slot("R1"), lab.reservations()["R3"].slot.model) == ("mix mon 17:00 to mon 20:00", A100)
    lab.ignore_unread()


def test_maintenance_displaces_by_model(lab):
    lab.alice.says("/reserve 3 a100s 1h at 2pm")
    lab.bob.says("/reserve 2 v100s 1h at 2pm")
    lab.admin.says("/maintenance mix gpus 0-1 6h at 1pm")
    lab.alice.reads("displaced")


def test_reservations_outlast_a_change_of_cards(make_lab):
    lab = make_lab(hardware={"mix": Hardware()})
    for who, text in (("alice", "4 gpus 1h at 2pm"), ("bob", "3 gpus 1h at 2pm"), ("carol", "6 gpus 1h at 4pm")):
        lab.members[who].says(f"/reserve {text}")
    lab.admin.says("/approve R3")
    cluster = lab.sandbox.cluster
    cluster.nodes = {"mix": MIXED}
    lab.report("mix", cluster.report("mix", lab.now))
    lab.at("14:00")
    assert (indices(lab, "R1"), indices(lab, "R2")) == ([4, 5, 6, 7], [0, 1, 2])
    lab.at("16:00")
    assert len(indices(lab, "R3")) == 6
    lab.ignore_unread()
