"""Where maintenance meets history, tokens and loose wording."""

import pytest

from bot.engine import nodes


def test_gpus_out_of_service_are_neither_idle_nor_wasted(lab):
    lab.alice.says("/reserve 4 gpus 4h olvi-2 at 10am")
    lab.admin.says("/maintenance olvi-2 10am-2pm")
    lab.admin.says("/maintenance olvi-1 gpus 6-7 10am-2pm")
    lab.bob.runs("olvi-1", [0, 7])
    began = lab.now
    lab.at("15:00")
    hours = lab.do(lab.engine.history.hours(began, lab.now))
    assert [(hour.held, hour.known) for hour in hours] == [(2, 16), *[(2, 7)] * 4, (2, 16)]
    assert lab.alice.says("/usage today").data["reserved"] == 0
    lab.ignore_unread()


@pytest.mark.parametrize("text", ["now for the day", "from 2pm for the rest of the day", "wed 9am-1pm for gpu 3"])
def test_loose_wording_takes_nothing_out_of_service(lab, text):
    refusal = lab.admin.says(f"/maintenance olvi-2 {text}")
    assert (refusal.kind, list(lab.engine.state.maintenance)) == ("refused", [])
    assert [lab.admin.says(fix).kind for fix in refusal.commands] == ["maintenance"] * len(refusal.commands)


def test_a_node_that_stays_silent_after_its_token_is_restored_is_news(lab):
    lab.reporting("olvi-2", False)
    lab.do(lab.engine.write(lambda desk: nodes.revoke(desk, "olvi-2")))
    lab.wait("1h")
    lab.do(lab.engine.write(lambda desk: nodes.rotate(desk, "olvi-2")))
    lab.wait("1h")
    lab.admin.reads("node_down", at="10:06")


def test_someone_who_is_back_on_a_retired_gpu_a_week_later_hears_again(lab):
    lab.admin.says("/maintenance olvi-2 gpu 3 retire")
    for _ in range(2):
        job = lab.bob.runs("olvi-2", [3])
        lab.wait("3d")
        lab.bob.reads("maintenance_ahead")
        lab.stop(job)
        lab.wait("4d")
