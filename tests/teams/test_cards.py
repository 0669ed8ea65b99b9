import json
from typing import get_args

import pytest

from bot.cli.simulation import Cards, Hardware
from bot.core.notices import BookingKind
from tests.support import browser
from tests.support.gallery import card_of, every_message
from tests.support.schemas import check_card

MARKUP = "**b** [x](https://x.example) <at>Ada</at> <b>i</b> {{DATE(2027-01-01T00:00:00Z, SHORT)}} $(id)"
PHONE_WIDTH = 290


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    return every_message(tmp_path_factory.mktemp("lab"), MARKUP, name=lambda who: f"[{who}](https://x.example) & <at>")


@pytest.fixture(scope="module")
def drawn(messages, tmp_path_factory):
    return browser.draw(tmp_path_factory.mktemp("browser"), [card_of(heard) for heard in messages], PHONE_WIDTH)


def test_cards_follow_microsofts_schema(messages):
    kinds = {"free", "over_limit", "last_spare", "escalation", "refused", "available", "idle", *get_args(BookingKind)}
    kinds |= {"link", "linked", "whoami", "finished", "leftover", "node_trouble", "disk", "drive_full", "large_home"}
    kinds |= {"maintenance", "maintenance_ahead", "usage", "digest", "why", "audit", "dashboard", "calendar"}
    kinds |= {"accounts", "sbatch", "allocated_idle"}
    assert any(m.view.title.startswith("Notes for admins") for m in messages)
    assert kinds - {m.kind for m in messages} == set()
    for heard in messages:
        check_card(card_of(heard))
        assert len(heard.view.buttons) <= 6


def test_cards_draw_whole_on_a_phone(messages, drawn):
    for heard, card in zip(messages, drawn, strict=True):
        assert (card["faults"], card["clipped"]) == (0, 0), heard.text
        assert card["text"].startswith(heard.view.title[:20])


def test_what_people_typed_stays_text(messages, drawn):
    with_markup = [card for heard, card in zip(messages, drawn, strict=True) if MARKUP in heard.text]
    assert len(with_markup) >= 4
    assert all(MARKUP in card["text"].replace("\u200b", "") for card in with_markup)
    assert not any(card["links"] for card in drawn)


def test_only_a_plain_name_goes_where_markdown_is_read(messages):
    announcement = card_of(next(heard for heard in messages if heard.kind == "announced"))
    (mention,) = announcement["msteams"]["entities"]
    assert set(mention["mentioned"]["name"]).isdisjoint("<>[]*_&")
    assert json.dumps(announcement).count('"TextBlock"') == 1


def test_long_answers_stay_within_teams_size_limit(make_lab):
    lab = make_lab(hardware={f"node-{number}": Hardware(gpus=16) for number in range(30)}, commands_per_minute=999)
    for number in range(60):
        lab.alice.says(f'/reserve 1 gpu 1h node-1 in {number + 5}h for "{"é" * 200}"')
    for number in range(30):
        lab.admin.says(f'/maintenance node-{number % 4} gpu 1 1h in {number + 5}h for "{"é" * 200}"')
        lab.admin.says(f"/maintenance node-{number} 1h in 3 days")
    for gpu in range(16 * 5):
        lab.run(f"user{gpu}", f"node-{gpu // 16}", [gpu % 16], mib=9000)
    for command in (
        "/free",
        "/free node-1",
        "/schedule",
        "/schedule node-1",
        "/mine",
        "/maintenance",
        "/reserve 4 gpus 3d node-1 now",
    ):
        assert len(json.dumps(card_of(lab.alice.says(command)), ensure_ascii=False).encode("utf-16")) < 80_000


def test_every_card_fits_at_a_thousand_nodes_of_64_gpus(make_lab):
    names = [f"{'n' * 28}{number}" for number in range(1000)]
    mixed = Hardware(32, also=tuple(Cards(4, f"{'M' * 250}{number}") for number in range(8)))
    hardware = dict.fromkeys(names, Hardware(64)) | dict.fromkeys(names[1:8], mixed)
    people = [f"{'p' * 28}{number}" for number in range(24)]
    lab = make_lab(hardware=hardware, people=people, commands_per_minute=999)
    note, node, first = f'for "{"🙂" * 200}"', names[0], lab.members[people[0]]
    for number, member in enumerate(map(lab.members.get, people)):
        member.says(f"/reserve 1 gpu 9h {node} now {note}")
        member.runs(node, [30 + number])
        first.says(f"/reserve 1 gpu 1h {names[number % 8]} in {number + 2} days {note}")
        lab.admin.says(f"/maintenance {node} gpu {number} 1h in {number + 5}h {note}")
        member.says(f"/object R1 {'é' * 200}")
    commands = ["/free", "/free cuda 12", "/free h100", "/schedule", "/mine", "/maintenance", "/disk", "/watch 60 gpus"]
    commands += [f"/{verb} {name}" for verb in ("free", "schedule") for name in names[:2]]
    commands += [f"/reserve 4 gpus 3d {node} now {note}", f"/reserve 60 gpus 1h {node} now {note}"]
    for heard in [*map(first.says, commands), *lab.every_version]:
        assert len(json.dumps(card_of(heard), ensure_ascii=False).encode("utf-16")) < 80_000, heard.view.title
    lab.ignore_unread()
