"""Deadlines, and the claims that they make on other people's reservations."""

from dataclasses import replace

import pytest

from tests.support.lab import moment

CLAIM = "/reserve 4 gpus 6h olvi-1 after tue 6am by tue 2pm for ICML"


def claim_on(lab, booking="/reserve 4 gpus 6h olvi-1 tue 9am", claim=CLAIM):
    """Bob can only finish in time if Alice starts later. Returns her DM."""
    lab.alice.says(booking)
    lab.at("10:00")
    lab.bob.says(claim)
    return lab.alice.reads("deadline_conflict", at="10:00")


def claim_on_two(lab):
    lab.alice.says("/reserve 4 gpus 2h olvi-1 tue 7am")
    lab.carol.says("/reserve 4 gpus 2h olvi-1 tue 10am")
    lab.bob.says("/reserve 4 gpus 6h olvi-1 after tue 6am by tue noon")
    return lab.alice.reads("deadline_conflict"), lab.carol.reads("deadline_conflict")


@pytest.mark.parametrize(
    ("text", "slot", "short_notice"),
    [
        ("4 gpus 6h by 6pm", "olvi-1 mon 12:00 to mon 18:00", False),
        ("4 gpus 6h after 10am by 5:59pm", "olvi-1 mon 10:00 to mon 16:00", True),
        ("1 gpu 2h after 10am by noon", "olvi-1 mon 10:00 to mon 12:00", False),
    ],
)
def test_a_deadline_gives_full_notice_if_it_can(lab, text, slot, short_notice):
    lab.bob.says(f"/reserve {text}")
    assert (lab.slot("R1"), lab.reservations()["R1"].short_notice) == (slot, short_notice)
    assert "Deadline: Mon 11 Jan" in lab.channel[0].text


def test_accepting_applies_the_whole_plan(lab):
    dm = claim_on(lab)
    _, card, mention = lab.channel
    assert (mention.kind, mention.view.mentions, lab.status("R2")) == ("mention", ["alice"], "pending")
    assert "Next: alice to answer by Mon 12:00 CST." in card.text
    assert "Tue 12 Jan 12:00–18:00 CST (3h later)" in dm.text
    lab.alice.presses(dm, "Accept")
    lab.alice.reads("moved"), lab.bob.reads("granted")
    assert [lab.slot("R1"), lab.slot("R2")] == ["olvi-1 tue 12:00 to tue 18:00", "olvi-1 tue 06:00 to tue 12:00"]
    assert (dm.commands, "Next" in card.text, "moved for R2" in lab.channel[0].text) == ([], False, True)


def test_nothing_moves_until_everyone_has_agreed(lab):
    claim_on_two(lab)
    lab.alice.says("/accept")
    assert (lab.slot("R1"), lab.status("R3")) == ("olvi-1 tue 07:00 to tue 09:00", "pending")
    assert "Next: carol to answer" in lab.channel[2].text
    lab.at("11:00")
    lab.alice.reads("moved", at="11:00"), lab.carol.reads("moved"), lab.bob.reads("granted")
    assert [lab.reservations()[key].moved_by_silence for key in ("R1", "R2")] == [False, True]


def test_a_claim_holds_its_places_and_no_more(lab):
    claim_on(lab)
    for start in ("6am", "9am", "4pm"):
        assert lab.carol.says(f"/reserve 4 gpus 1h olvi-1 tue {start}").kind == "refused"
    assert "a deadline claim" in lab.carol.says("/reserve 4 gpus 1h olvi-1 tue 4pm").text
    assert lab.carol.says("/reserve 3 gpus olvi-1 tue 6am-6pm").kind == "booked"
    assert lab.alice.says("/reserve 1 gpu 1h olvi-2 tue 4pm").kind == "refused"
    assert lab.bob.says("/reserve 1 gpu 1h olvi-2 tue 6am").kind == "refused"


@pytest.mark.parametrize(
    ("booking", "claim"),
    [
        ("/reserve 4 gpus 6h olvi-1 after tue 9am by wed 9am", CLAIM),
        ("/reserve 4 gpus 6h olvi-1 tue 9am", "/reserve 4 gpus 16h olvi-1 after tue 6am by tue 10pm"),
    ],
    ids=["it has a deadline of its own", "over twelve hours"],
)
def test_some_silence_is_not_consent(lab, booking, claim):
    assert "take that as a yes" not in claim_on(lab, booking, claim).text
    lab.at("20:00")
    assert "did not answer" in lab.admin.reads("dispute", at="12:00").text
    assert lab.status("R2") == "pending"


def test_nobody_is_moved_by_silence_twice(lab):
    claim_on(lab)
    lab.at("12:00")
    lab.ignore_unread()
    lab.carol.says("/reserve 4 gpus 2h olvi-1 after tue noon by tue 2pm")
    lab.alice.reads("deadline_conflict")
    lab.at("15:00")
    lab.admin.reads("dispute", at="14:00")


def test_silence_counts_only_while_the_bot_is_up(lab):
    dm = claim_on(lab)
    lab.at("10:30")
    lab.restart(down_for="5h")
    assert "by Mon 17:00" in dm.text
    lab.at("18:00")
    lab.alice.reads("moved", at="17:00"), lab.bob.reads("granted")


def test_a_dispute_shows_both_sides_and_waits_for_the_admin(lab):
    lab.alice.presses(claim_on(lab), "Decline", "my advisor is waiting")
    dispute = lab.admin.reads("dispute", at="10:00")
    assert all(words in dispute.text for words in ("ICML", "my advisor is waiting", "1 claim in 30 days", "no claims"))
    lab.at("20:00")
    assert lab.admin.says("/approve R2 2 gpus").kind == "refused"
    lab.admin.presses(dispute, "Approve")
    assert "admin decided it" in lab.alice.reads("moved", at="20:00").text
    lab.bob.reads("granted")


def test_a_denied_claim_frees_its_places(lab):
    dm = claim_on(lab)
    lab.admin.says("/deny R2 not this time")
    assert "not this time" in lab.bob.reads("decided").text
    assert ("no longer needs" in dm.text, lab.slot("R1")) == (True, "olvi-1 tue 09:00 to tue 15:00")
    assert lab.carol.says("/reserve 4 gpus 3h olvi-1 tue 6am").kind == "booked"


def test_a_hurried_claim_goes_to_the_admins_and_then_lapses_with_the_next_plan(lab):
    claim_on(lab, "/reserve 4 gpus 6h olvi-1 at 1pm", "/reserve 4 gpus 6h olvi-1 by 6pm")
    lab.at("10:31")
    lab.admin.reads("dispute", at="10:15")
    lapsed = lab.bob.reads("claim_failed", at="10:30")
    assert (lab.status("R2"), "11:00–17:00" in lapsed.text) == ("cancelled", True)
    lab.bob.presses(lapsed, "Claim this")
    lab.alice.reads("deadline_conflict")


def test_a_claim_lapses_when_what_it_would_move_starts(lab):
    claim_on(lab, "/reserve 4 gpus 6h olvi-1 at 11am", "/reserve 4 gpus 6h olvi-1 after 1pm by 7pm")
    lab.at("11:00")
    lab.admin.reads("dispute", at="10:45"), lab.alice.reads("starting")
    assert "No other plan" in lab.bob.reads("claim_failed", at="11:00").text


@pytest.mark.parametrize("change", ["/cancel R1", "/move R1 olvi-2", "/resize R1 3", "/move R1 tue noon"])
def test_a_claim_is_booked_as_soon_as_its_way_is_clear(lab, change):
    dm = claim_on(lab)
    assert lab.alice.says(change).kind == "changed"
    lab.bob.reads("granted", at="10:00")
    assert (lab.slot("R2"), dm.commands) == ("olvi-1 tue 06:00 to tue 12:00", [])


def test_an_answer_stands_when_the_new_plan_asks_the_same(lab):
    claim_on_two(lab)
    lab.alice.says("/accept")
    lab.carol.says("/cancel")
    lab.alice.reads("moved"), lab.bob.reads("granted")
    assert lab.slot("R1") == "olvi-1 tue 12:00 to tue 14:00"


def test_a_yes_to_an_old_plan_is_no_yes_to_a_new_one(lab):
    _, carols = claim_on_two(lab)
    old_button = carols.commands[0]
    lab.alice.says("/cancel")
    assert "12:00–14:00" in lab.carol.reads("deadline_conflict").text
    outdated = lab.carol.says(old_button, card=carols.id)
    assert ("has changed" in outdated.text, "12:00–14:00" in outdated.text, lab.status("R3")) == (True, True, "pending")
    assert "has changed" in lab.carol.says("/accept R3 plan 1").text
    lab.carol.presses(outdated, "Accept")
    lab.carol.reads("moved"), lab.bob.reads("granted")


def test_a_plan_that_a_failed_gpu_has_spoilt_is_not_applied(lab):
    claim_on(lab)
    report = lab.sandbox.cluster.report("olvi-1", lab.now)
    lab.report(
        "olvi-1", replace(report, gpus=tuple(replace(g, problem="lost" * (g.index < 4) or None) for g in report.gpus))
    )
    lab.alice.says("/accept")
    lab.bob.reads("claim_failed")
    assert lab.slot("R1") == "olvi-1 tue 09:00 to tue 15:00"


def test_only_those_asked_can_answer(lab):
    claim_on(lab)
    assert {lab.members[who].says("/accept R2").kind for who in ("bob", "carol", "admin")} == {"refused"}
    assert lab.alice.says("/accept R1").commands == ["/accept R2"]
    assert "R2, bob's claim" in lab.alice.says("/mine").text


@pytest.mark.parametrize(
    "booking", ["4 gpus 6h olvi-1 after tue 9am by tue 4pm", "4 gpus 2d olvi-1 now", "5 gpus 6h olvi-1 tue 9am"]
)
def test_a_deadline_that_cannot_be_met_says_what_can(lab, booking):
    lab.alice.says(f"/reserve {booking}")
    lab.admin.says("/approve")
    lab.ignore_unread()
    no = lab.bob.says(CLAIM)
    assert (no.kind, len(lab.reservations())) == ("refused", 1)
    assert all(words in no.text for words in ("Earliest end", "GPUs at most", "You could ask alice"))
    for command in no.commands:
        assert lab.bob.says(command).kind == "booked"
        lab.bob.says("/cancel")


def test_a_deadline_shorter_than_the_job_is_refused_also_for_a_large_request(lab):
    for count in (4, 8):
        assert "Earliest end: Mon 11 Jan 15:00" in lab.bob.says(f"/reserve {count} gpus 6h by 2pm").text


def test_a_refused_start_offers_a_claim(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1 tue 9am")
    lab.bob.presses(lab.bob.says("/reserve 4 gpus 6h olvi-1 tue 6am for ICML"), "I have a deadline", "tue 2pm")
    lab.alice.reads("deadline_conflict")
    request = lab.reservations()["R2"].request
    assert (request.after, request.deadline, request.note) == (moment("tue 06:00"), moment("tue 14:00"), "ICML")


def test_two_claims_never_ask_for_the_same_reservation(lab):
    claim_on(lab)
    assert lab.carol.says("/reserve 4 gpus 2h olvi-1 after tue 1pm by tue 3pm").kind == "refused"


def test_a_large_request_with_a_deadline_lapses_once_it_cannot_be_met(lab):
    lab.alice.says("/reserve 8 gpus 4h by 6pm")
    lab.admin.reads("approval_request")
    assert "miss its deadline" in lab.admin.says("/approve R1 3pm").text
    lab.at("15:00")
    lab.alice.reads("decided", at="14:01")


def test_a_no_is_not_turned_into_consent_by_a_new_plan(lab):
    lab.carol.says("/reserve 4 gpus 1h olvi-1 tue 6pm")
    claim_on(lab)
    lab.alice.says("/decline")
    dispute = lab.admin.reads("dispute")
    lab.alice.says("/extend 30m")
    lab.alice.reads("deadline_conflict")
    lab.at("20:00")
    assert (lab.status("R3"), "/approve R3" in dispute.commands) == ("pending", True)


def test_a_no_is_not_turned_into_consent_by_claiming_again(lab):
    claim_on(lab)
    lab.alice.says("/decline"), lab.admin.says("/deny")
    lab.ignore_unread()
    lab.bob.says(CLAIM)
    lab.alice.reads("deadline_conflict")
    lab.at("20:00")
    lab.admin.reads("dispute", at="12:00")


def test_a_cancellation_that_shortens_the_delay_changes_the_plan(lab):
    lab.carol.says("/reserve 4 gpus 5h olvi-1 tue 3pm")
    assert "11h later" in claim_on(lab).text
    lab.carol.says("/cancel")
    assert "3h later" in lab.alice.reads("deadline_conflict").text


def test_a_cancellation_elsewhere_does_not_hurry_a_claim(lab):
    lab.carol.says("/reserve 1 gpu 1h olvi-2 fri 9am")
    dm = claim_on(lab, "/reserve 4 gpus 6h olvi-1 at 1pm", "/reserve 4 gpus 6h olvi-1 by 8pm")
    lab.at("10:20")
    lab.carol.says("/cancel")
    assert "18:30" in dm.text


def test_a_dispute_ends_when_the_plan_no_longer_needs_whoever_declined(lab):
    for member in lab.alice, lab.carol, lab.dave:
        member.says("/reserve 2 gpus 6h olvi-1 tue 9am")
    lab.bob.says(CLAIM)
    lab.carol.says("/decline")
    dispute = lab.admin.reads("dispute")
    lab.alice.says("/cancel")
    lab.at("11:00")
    assert (dispute.commands, lab.status("R4"), lab.slot("R2")) == ([], "scheduled", "olvi-1 tue 09:00 to tue 15:00")
    lab.ignore_unread()


def test_being_moved_by_silence_answers_no_objection(lab):
    claim_on(lab)
    lab.at("10:30")
    lab.carol.says("/object R1")
    lab.at("13:00")
    lab.admin.reads("dispute", at="12:30")
    assert lab.carol.unread == []
    lab.ignore_unread()
