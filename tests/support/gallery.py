"""Real output of every kind. `python -m tests.support.gallery` redraws the README's picture from it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from bot.chat.wording.guide import welcome
from bot.core.model import Person
from bot.teams.cards import activity_for
from tests.support import browser, tools
from tests.support.lab import PEOPLE, Heard, Lab


def every_message(folder, note="ablations", name=str.title):
    lab = Lab(folder, "07:30")
    lab.do(lab.sandbox.join(Person(who, name(who), who) for who in PEOPLE))
    lab.bob.runs("olvi-1", range(4))
    lab.at("08:20")
    lab.erin.runs("olvi-1", [4, 5, 6])
    lab.carol.runs("olvi-2", [0, 1])
    lab.at("09:00")
    lab.alice.says(f'/reserve 4 gpus 6h for "{note}"')
    heard = [Heard("welcome", welcome(), lab.now), lab.alice.says("/free olvi-2")]
    commands = ["/reserve 4 gpus 2h olvi-2 at 1pm", "/reserve 4 gpus 6h at 8", "/reserve 1 gpu 10m"]
    commands += ["/reserve 6 gpus 4h", "/free", "/mine", "/schedule", "/rules", "/help", "/cancel"]
    heard += map(lab.bob.says, commands)
    job = lab.dave.runs("olvi-2", range(2, 7), busy=[True] * 4 + [False])
    lab.carol.runs("olvi-1", [7])
    lab.wait("11m")
    # Cards are edited as the story goes on, so these are copied as they stand now.
    heard += [Heard(card.kind, card.view, card.at) for card in lab.heard.values() if card.kind != "refused"]
    heard += [lab.dave.says(f"/wrong {note}"), lab.carol.says("/snooze"), lab.admin.says(f"/deny R3 {note}")]
    lab.at("13:30")
    lab.stop(job)
    lab.run("visitor", "olvi-2", range(2, 8))
    lab.reporting("olvi-1", False)
    lab.wait("10m")
    heard += [lab.bob.says("/free"), *lab.heard.values()]
    lab.close()
    return list({message.view: message for message in reversed(heard)}.values())[::-1]


def card_of(heard):
    return activity_for(heard.view, "id", {who: f"29:{who}" for who in PEOPLE})["attachments"][0]["content"]


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        messages = every_message(Path(folder))
        titles = ["olvi-2: 5 GPUs available", "R1 · 4 GPUs on olvi-2", "You're using 5 GPUs, and your limit is 4"]
        cards = [card_of(next(heard for heard in messages if heard.view.title == title)) for title in titles]
        browser.screenshot(Path(folder), cards, 350, tools.ROOT / "docs/cards.png", "1106,320")
