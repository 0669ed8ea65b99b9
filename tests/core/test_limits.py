"""Tiers and bursts: the planner and the breach rules agree."""

import pytest

from bot.cli.sandbox import OLVI_ZONE
from bot.cli.settings import BadSettings, read_policy
from bot.cli.simulation import Hardware

NODES = {name: Hardware(gpus=10) for name in ("big-1", "big-2", "old-1", "old-2")}
TIERS = {
    "old": {"group": "Old", "max_gpus": 9},
    "core": {"people": ["Alice"], "max_gpus": 8},
    "visitors": {"people": ["erin"], "max_gpus": 0},
}


@pytest.fixture
def tiered(make_lab):
    return make_lab(hardware=NODES, groups={"old": {"nodes": ["old-*"]}}, tiers=TIERS)


@pytest.fixture
def bursty(make_lab):
    return make_lab(hardware=NODES, burst_gpus=8, burst_for="1h")


@pytest.mark.parametrize(
    ("who", "node", "most"), [("alice", "big-1", 8), ("bob", "big-1", 4), ("bob", "old-1", 9), ("erin", "big-1", 0)]
)
def test_what_may_be_booked_without_asking_may_be_run_without_a_word(tiered, who, node, most):
    person = tiered.members[who]
    if most:
        assert "Booked" in person.says(f"/reserve {most} gpus 6h {node} tue 9am").text
        person.runs(node, range(most))
    tiered.wait("5m")
    assert tiered.unread() == []
    assert "Sent to the admins" in person.says(f"/reserve {most + 1} gpus 6h {node} wed 9am").text
    assert f"passes the limit of {most} GPUs" in tiered.admin.reads("approval_request").text
    person.runs(node, [most])
    tiered.wait("3m")
    assert f"your limit is {most}" in person.reads("over_limit").text


def test_a_group_with_a_tier_is_counted_by_itself(tiered):
    tiered.bob.runs("big-1", range(4))
    tiered.bob.runs("old-1", range(5))
    tiered.bob.runs("old-2", range(4))
    tiered.wait("1h")
    assert tiered.unread() == []
    tiered.bob.runs("old-2", [4])
    tiered.wait("2m")
    assert "using 10 GPUs, and your limit is 9" in tiered.bob.reads("over_limit").text


def test_with_no_node_a_request_goes_where_it_is_allowed(tiered):
    tiered.bob.says("/reserve 6 gpus 6h tue 9am")
    assert tiered.slot("R1") == "old-1 tue 09:00 to tue 15:00"
    assert "Your reservations there may total 4 GPUs" in tiered.bob.says("/move R1 big-1").text
    assert tiered.bob.says("/reserve 4 gpus 6h old-2 tue 9am").kind == "refused"
    assert tiered.bob.says("/reserve 4 gpus 6h tue 9am").text.startswith("Booked R2: 4 GPUs on big-1")


def test_the_rules_give_the_readers_own_limits(tiered, bursty):
    assert "At most 8 GPUs at once, over all other nodes." in tiered.alice.says("/rules").text
    assert "On old: At most 9 GPUs at once, counted by themselves." in tiered.bob.says("/rules").text
    assert "At most 4 GPUs at once, or 8 for up to 1h, over all nodes." in bursty.bob.says("/rules").text


def test_a_burst_is_allowed_for_its_time_and_no_longer(bursty):
    bursty.alice.runs("big-1", range(4))
    bursty.wait("3h")
    bursty.alice.runs("big-2", range(4))
    bursty.wait("2h")
    assert "using 8 GPUs, and your limit is 4" in bursty.alice.reads("over_limit", at="13:02").text
    bursty.bob.runs("old-1", range(9))
    bursty.wait("2m")
    assert "your limit is 8" in bursty.bob.reads("over_limit", at="14:02").text


def test_a_burst_is_booked_without_asking_but_not_stretched(bursty):
    assert "Booked" in bursty.alice.says("/reserve 8 gpus 45m big-1 now").text
    bursty.alice.runs("big-1", range(8))
    bursty.wait("40m")
    refusal = bursty.alice.says("/extend R1 30m")
    assert "admin can extend it for you" in refusal.text
    bursty.alice.presses(refusal, "Extend")
    assert bursty.slot("R1") == "big-1 mon 09:00 to mon 10:00"
    assert "lasts 1h at most, and the next is 1h later" in bursty.alice.says("/reserve 8 gpus 1h big-1 10am").text
    bursty.alice.says("/reserve 8 gpus 1h big-1 after 10am")
    assert bursty.slot("R2") == "big-1 mon 12:40 to mon 13:40"
    assert "Sent to the admins" in bursty.bob.says("/reserve 8 gpus 61m").text
    bursty.ignore_unread()


def test_a_short_one_on_top_of_the_limit_cannot_grow_long(bursty):
    bursty.alice.says("/reserve 4 gpus 2h big-1 tue 9am")
    assert "Booked" in bursty.alice.says("/reserve 4 gpus 1h big-2 tue 10am").text
    assert bursty.alice.says("/extend R2 2h").kind == "refused"


def test_an_approved_hour_past_the_limit_is_no_breach_for_old_jobs(bursty):
    bursty.alice.runs("big-1", range(6))
    bursty.wait("62m")
    card = bursty.alice.reads("over_limit")
    bursty.alice.says("/ask 1h")
    bursty.admin.says("/approve R1")
    bursty.wait("5m")
    assert "within the limit again" in card.text
    bursty.ignore_unread()


@pytest.mark.parametrize(
    ("tiers", "cause"),
    [
        ({"a": {"group": "olde"}}, r"tiers.a.group: there is no table \[groups.olde\]"),
        ({"a": {"max_gpu": 8}}, "did you mean max_gpus"),
        ({"a": {"people": "alice"}}, "must be a list"),
        ({"a": 8}, "tiers.a: must be a table"),
    ],
)
def test_a_faulty_tier_is_named(tiers, cause):
    with pytest.raises(BadSettings, match=cause):
        read_policy({"tiers": tiers}, OLVI_ZONE)


def test_a_burst_counts_from_when_its_jobs_began(bursty):
    bursty.alice.runs("big-1", range(6))
    bursty.wait("40m")
    assert "A burst past the limit" in bursty.alice.says("/reserve 6 gpus 1h big-1 now").text
    assert bursty.alice.says("/reserve 6 gpus 20m big-1 now").kind == "booked"
    bursty.wait("20m")
    assert bursty.alice.says("/reserve 6 gpus 1h big-1 now").kind == "refused"
    bursty.wait("1h")
    bursty.alice.reads("starting")
    bursty.alice.reads("over_limit", at="10:02")


def test_short_bookings_on_top_of_a_long_one_do_not_chain(bursty):
    bursty.alice.says("/reserve 4 gpus 12h big-1 tue 8am")
    kinds = [bursty.alice.says(f"/reserve 4 gpus 1h big-2 tue {hour}am").kind for hour in (8, 9, 10, 11)]
    assert kinds == ["booked", "refused", "booked", "refused"]


def test_a_job_from_the_shell_can_burst(bursty):
    assert bursty.alice.dibs("run", "30m", node="big-1", gpus=6, run="a" * 32).kind == "ready"


def test_a_generous_tier_on_unfit_nodes_does_not_hide_the_way_to_approval(make_lab):
    hardware = {"big-1": Hardware(), "old-1": Hardware(gpus=2, model="Tesla K20Xm", mib=6000)}
    lab = make_lab(hardware=hardware, groups={"old": {"nodes": ["old-*"]}}, tiers={"old": TIERS["old"]})
    assert "Sent to the admins" in lab.bob.says("/reserve 6 gpus 2h").text
    lab.admin.reads("approval_request")
