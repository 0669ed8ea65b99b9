"""Resizing, extending, and what an approval allows."""

import pytest

from tests.support.lab import moment


def test_an_extension_stops_at_the_next_reservation_and_offers_the_rest(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    lab.bob.says("/reserve 4 gpus 2h olvi-1 at 7pm")
    no = lab.alice.says("/extend 2h")
    assert ("bob: R2" in no.text, lab.slot("R1")) == (True, "olvi-1 mon 12:00 to mon 18:00")
    assert [lab.alice.presses(no, "Extend by 1h").kind for _ in range(2)] == ["changed", "refused"]
    lab.alice.presses(no, "Book olvi-1")
    assert [lab.slot("R1"), lab.slot("R3")] == ["olvi-1 mon 12:00 to mon 19:00", "olvi-1 mon 21:00 to mon 23:00"]


@pytest.mark.parametrize(
    ("settings", "booking", "cause", "end"),
    [
        ({}, "by 7pm", "deadline", "19:00"),
        ({"max_length": "8h"}, "", "8h at most", "20:00"),
        ({"max_booked": 36}, "", "approval", "21:00"),
    ],
)
def test_an_extension_keeps_to_the_limits_on_a_booking(make_lab, settings, booking, cause, end):
    lab = make_lab(**settings)
    lab.alice.says(f"/reserve 4 gpus 6h {booking}")
    no = lab.alice.says("/extend R1 5h")
    assert cause in no.text
    lab.alice.presses(no, "Extend by")
    assert lab.reservations()["R1"].slot.end == moment(end)


def test_a_short_reservation_on_the_spare_cannot_become_a_long_one(lab):
    lab.alice.says("/reserve 4 gpus olvi-1 1pm-2:10pm")
    lab.bob.says("/reserve 4 gpus 10m olvi-1 at 2pm")
    assert lab.bob.says("/extend 1h").kind == "refused"


def test_growing_must_fit_and_shrinking_always_does(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    lab.bob.says("/reserve 1 gpu 6h olvi-1")
    no = lab.bob.says("/resize 4")
    assert no.commands == ["/resize R2 3"]
    lab.alice.says("/resize R1 3")
    lab.bob.says("/resize 4")
    assert [r.gpus for r in lab.reservations().values()] == [3, 4]
    assert lab.carol.says("/resize R1 1").kind == lab.carol.says("/extend R1 1h").kind == "refused"


def test_resizing_while_active_keeps_what_it_was(lab):
    lab.alice.says("/reserve 4 gpus 6h now")
    started = lab.alice.reads("starting")
    lab.alice.runs("olvi-1", [1, 2])
    lab.at("10:00")
    lab.alice.says("/resize 2")
    (before,) = lab.reservations()["R1"].earlier_sizes
    assert (before.gpus, before.start, before.end) == (4, moment("09:00"), moment("10:00"))
    assert ("DEVICES=1,2\n" in started.text, lab.free("olvi-1")[1]) == (True, 5)


def test_only_an_admin_makes_a_reservation_larger_than_the_limit(lab):
    lab.alice.says("/reserve 4 gpus 2h")
    assert "needs an admin" in lab.alice.says("/resize 6").text
    lab.admin.says("/resize R1 6")
    assert "approved by admin" in lab.alice.reads("decided").text
    assert lab.alice.says("/resize 7").kind == "refused"
    lab.alice.presses(lab.alice.says("/extend 1h"), "Ask an admin")
    assert "14:00–15:00" in lab.admin.reads("approval_request").text
    assert lab.alice.says("/resize R1 5").kind == "changed"


def test_the_admin_hears_when_what_they_approved_is_moved(lab):
    lab.alice.says("/reserve 8 gpus 2h")
    lab.admin.presses(lab.admin.reads("approval_request"), "Approve")
    lab.alice.reads("decided")
    lab.alice.says("/move R1 6pm")
    assert "18:00–20:00" in lab.admin.reads("approval_moved").text


def test_a_deadline_binds_its_owner_too(lab):
    lab.alice.says("/reserve 4 gpus 6h by 7pm")
    assert "miss its deadline" in lab.alice.says("/move R1 2pm").text
    assert lab.alice.says("/move R1 1pm").kind == "changed"


@pytest.mark.parametrize(
    ("settings", "asked", "button", "outcome"),
    [({}, "8 gpus 4h", "Trim to 6", (6, "16:00")), ({"max_booked": 20}, "4 gpus 8h", "Trim to 5h", (4, "17:00"))],
)
def test_an_admin_can_trim_from_the_card(make_lab, settings, asked, button, outcome):
    lab = make_lab(**settings)
    lab.alice.says(f"/reserve {asked}")
    lab.admin.presses(lab.admin.reads("approval_request"), button)
    lab.alice.reads("decided")
    slot = lab.reservations()["R1"].slot
    assert (slot.gpus, slot.end) == (outcome[0], moment(outcome[1]))


def test_a_request_that_clashes_comes_with_what_would_fit(lab):
    lab.bob.says("/reserve 2 gpus 2h olvi-1 at 2pm")
    lab.alice.says("/reserve 8 gpus 2h olvi-1 at 2pm")
    request = lab.admin.reads("approval_request")
    assert "bob: R1" in request.text
    lab.admin.presses(request, "olvi-2")
    lab.alice.reads("decided")
    assert lab.slot("R2") == "olvi-2 mon 14:00 to mon 16:00"


def test_a_button_that_its_card_has_lost_shows_the_card_as_it_is_now(lab):
    lab.alice.says("/reserve 1 gpu 1h at 10am")
    lab.at("10:00")
    lab.alice.reads("starting")
    outdated = lab.alice.says("/cancel R1", card=lab.channel[0].id)
    assert ("has changed" in outdated.text, "Status: Active" in outdated.text, lab.status("R1")) == (
        True,
        True,
        "active",
    )


def test_an_approval_does_not_stretch_over_what_its_owner_adds(lab):
    lab.alice.says("/reserve 5 gpus 1h olvi-1 tue 9am"), lab.admin.says("/approve")
    lab.alice.says("/resize 4"), lab.alice.says("/extend 6d")
    assert "approved" not in lab.channel[0].text
    lab.ignore_unread()


def test_approved_time_is_not_given_twice_to_someone_who_was_blocked(lab):
    lab.alice.says("/reserve 8 gpus 4h olvi-1 at noon"), lab.admin.says("/approve")
    lab.run(None, "olvi-1", [7])
    lab.at("15:00")
    lab.alice.says("/move R1 olvi-2")
    assert lab.slot("R2") == "olvi-2 mon 15:00 to mon 16:00"
    lab.ignore_unread()


@pytest.mark.parametrize("button", ["Approve", "Trim to 4"])
def test_an_admin_can_approve_on_top_of_the_owners_other_reservations(lab, button):
    lab.alice.says("/reserve 2 gpus 2h olvi-2 at 2pm")
    lab.alice.says("/reserve 6 gpus 2h olvi-1 at 2pm")
    request = lab.admin.reads("approval_request")
    assert "On top of: their R1, 2 GPUs on olvi-2" in request.text
    lab.admin.presses(request, button)
    assert "approved by admin" in lab.alice.reads("decided").text


def test_the_admins_card_follows_the_calendar(lab):
    lab.alice.says("/reserve 6 gpus 4h olvi-1")
    request = lab.admin.reads("approval_request")
    lab.bob.says("/reserve 4 gpus 5d olvi-1 2pm")
    assert "Fits: olvi-1, Sat 16 Jan 14:00" in request.text
    lab.bob.says("/cancel")
    assert "Fits: olvi-1, Mon 11 Jan 12:00" in request.text


def test_growing_large_inside_the_notice_is_short_notice(lab):
    lab.alice.says("/reserve 1 gpu 1h olvi-1 9:10")
    lab.alice.says("/extend 5d")
    assert "short notice" in lab.channel[0].text


def test_a_refused_move_does_not_offer_where_it_is(lab):
    lab.bob.says("/reserve 4 gpus 6h olvi-1 12pm"), lab.alice.says("/reserve 4 gpus 6h olvi-1 6pm")
    assert lab.alice.says("/move R2 2pm").commands == ["/move R2 olvi-2 2027-01-11 14:00 UTC-6"]
