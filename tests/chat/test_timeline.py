from pydantic import TypeAdapter

from bot.chat.terminal import for_a_terminal
from bot.chat.views import Timeline, View
from bot.cli.simulation import Hardware


def timelines(heard):
    return [block for block in heard.view.blocks if isinstance(block, Timeline)]


def test_a_day_shows_each_hour_at_its_fullest(lab):
    lab.alice.says("/reserve 4 gpus olvi-1 10am-2pm"), lab.bob.says("/reserve 3 gpus olvi-1 12:30pm-1pm")
    lab.carol.says("/reserve 1 gpu olvi-2 9pm-11pm")
    lab.admin.says("/maintenance olvi-2 3pm-5pm"), lab.admin.says("/maintenance olvi-1 gpu 1 tue 3am-4am")
    heard = lab.dave.says("/schedule")
    assert for_a_terminal(heard.view).split("\n")[1:4] == [
        "          09:00  15:00  21:00  03:00",
        "  olvi-1  ·▄▄█▄· ······ ······ /·····",
        "  olvi-2  ······ XX···· ▂▂···· ······",
    ]
    assert "M1 · olvi-2 · Mon 11 Jan 15:00–17:00 CST" in heard.text
    assert timelines(lab.dave.says("/schedule", zone="Europe/Berlin"))[0].ticks[0] == "16:00"
    adapter = TypeAdapter(View)
    assert adapter.validate_json(adapter.dump_json(heard.view)) == heard.view


def test_a_week_keeps_to_the_days_across_a_clock_change(make_lab):
    lab = make_lab("2027-03-12T09:00:00-06:00")
    lab.admin.says("/maintenance olvi-2 2027-03-15 00:00 for 12h")
    day, week = timelines(lab.dave.says("/schedule olvi-2"))
    assert dict(zip(week.ticks, week.rows[0][1], strict=True))["Mon"] == "XX··"
    assert (week.rows[0][1][0], week.rows[0][1][2], set("".join(day.rows[0][1]))) == ("\u2007···", "····", {"·"})


def test_a_large_cluster_shows_its_busiest_nodes(make_lab):
    lab = make_lab(hardware={f"node-{number}": Hardware() for number in range(1, 31)})
    lab.alice.says("/reserve 1 gpu 1h node-29 at 3pm"), lab.admin.says("/maintenance node-1 retire")
    heard = lab.dave.says("/schedule")
    assert [name for name, _ in timelines(heard)[0].rows] == [f"node-{number}" for number in (2, 3, 4, 5, 6, 29)]
    assert "6 of 29 nodes" in heard.text


def test_the_dashboard_is_offered_only_if_it_has_an_address(make_lab):
    assert make_lab().dave.says("/schedule").commands == []
    assert make_lab(url="https://gpus.example.edu").dave.says("/schedule").commands == ["/dashboard"]
