"""Real output of every kind. `python -m tests.support.gallery` redraws the README's picture from it."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.chat.text import as_reported
from bot.chat.wording.guide import welcome
from bot.cli.simulation import Hardware
from bot.core.model import Person
from bot.teams.cards import activity_for
from gpudibs_agent.report import DriveReport, HomeReport, ProcessReport
from tests.support import browser, tools
from tests.support.clusters import Login, like_the_real_one
from tests.support.lab import PEOPLE, Heard, Lab


def every_message(folder, note="ablations", name=str.title):
    """Each version of each card, once."""
    heard = [Heard("welcome", welcome(), None)]
    for story in (_breaches, _negotiations, _a_day_on_one_node, _the_node_itself, _maintenance, _oversight, _slurm):
        (folder / story.__name__).mkdir()
        lab = Lab(folder / story.__name__, "07:30", **_SETTINGS.get(story, {}))
        lab.do(lab.sandbox.join(Person(who, name(who), who) for who in PEOPLE))
        unstored = story(lab, note) or []
        lab.close()
        heard += lab.every_version + unstored
    return list({message.view: message for message in heard}.values())


def _say(member, *commands):
    for command in commands:
        member.says(command)


def _breaches(lab, note):
    lab.bob.runs("olvi-1", range(4))
    lab.at("08:20")
    lab.erin.runs("olvi-1", [4, 5, 6])
    lab.carol.runs("olvi-2", [0, 1])
    lab.at("09:00")
    _say(lab.alice, f'/reserve 4 gpus 6h for "{note}"', "/free olvi-2")
    _say(lab.bob, "/reserve 4 gpus 2h olvi-2 at 1pm", "/reserve 4 gpus 6h at 8", "/reserve 1 gpu 10m")
    _say(lab.bob, "/reserve 6 gpus 4h", "/free", "/mine", "/schedule", "/rules", "/help", "/cancel")
    job = lab.dave.runs("olvi-2", range(2, 7), busy=[True] * 4 + [False])
    lab.carol.runs("olvi-1", [7])
    lab.wait("11m")
    lab.dave.says(f"/wrong {note}"), lab.carol.says("/snooze"), lab.admin.says(f"/deny R3 {note}")
    lab.at("13:30")
    lab.stop(job)
    lab.run("visitor", "olvi-2", range(2, 8))
    lab.reporting("olvi-1", False)
    lab.wait("10m")
    lab.bob.says("/free")


def _negotiations(lab, note):
    lab.at("09:00")
    lab.alice.says(f'/reserve 4 gpus 6h olvi-1 tue 9am for "{note}"')
    lab.carol.says(f"/object R1 {note}"), lab.alice.says(f"/keep R1 {note}")
    lab.carol.says("/escalate"), lab.admin.says("/keep R1")
    lab.bob.says('/reserve 4 gpus 6h olvi-1 after tue 6am by tue 2pm for "ICML"')
    _say(lab.alice, f"/decline R2 {note}", "/extend R1 9d")
    lab.dave.says("/reserve 4 gpus 6h olvi-1 after tue 6am by tue 2pm")
    lab.admin.says("/approve R2")
    lab.dave.says("/reserve 8 gpus 1h olvi-1 wed 9am"), lab.admin.says("/approve"), lab.dave.says("/move thu 9am")
    lab.carol.says("/reserve 4 gpus 6h olvi-2"), lab.erin.says("/reserve 4 gpus 4h olvi-2 by 2pm")
    lab.at("10:00")


def _a_day_on_one_node(lab, note):
    lab.dave.runs("olvi-2", range(3), busy=False)
    lab.at("09:00")
    job = lab.erin.runs("olvi-2", [3, 4, 5])
    lab.carol.says(f'/reserve 4 gpus 6h olvi-2 for "{note}"')
    _say(lab.bob, "/reserve 1 gpu 4h olvi-1", "/watch 2 gpus olvi-2")
    lab.at("12:30")
    lab.stop(job)
    lab.carol.runs("olvi-2", [3, 4])
    lab.at("18:30")
    lab.dave.says("/mine")


def _the_node_itself(lab, note):
    lab.at("09:00")
    lab.call("asmith", "link", lab.alice.says("/link").view.blocks[0].text.split()[-1])
    lab.alice.dibs("run", "1h", gpus=2, run="a" * 32)
    lab.run("asmith", "olvi-1", [0, 1])
    report = lab.sandbox.cluster.report("olvi-2", lab.now)
    left_over = ProcessReport(4242, "bob", 2500, 0, True, False, False, "uid", dead=True)
    gpus = replace(report.gpus[0], processes=(left_over,)), replace(report.gpus[1], problem="GPU is lost")
    home = DriveReport("/home", True, 930_000, 70_000, (HomeReport("alice", 400_000), HomeReport("bob", 90_000)))
    drives = home, DriveReport("/data", False, 3_000_000, 11_000_000, ())
    lab.report("olvi-2", replace(report, gpus=gpus + report.gpus[2:], doubts=(as_reported(note),), drives=drives))
    lab.wait("70m")
    lab.alice.dibs("finish", run="a" * 32, status=1)
    _say(lab.alice, "/whoami", "/disk", "/unlink")


def _maintenance(lab, note):
    lab.at("09:00")
    lab.erin.runs("olvi-2", [6])
    _say(lab.alice, "/reserve 4 gpus 6h olvi-2 tue 8am", "/reserve 2 gpus 2d olvi-1 thu 9am")
    _say(lab.bob, "/reserve 3 gpus 4h olvi-2 tue 10am", "/reserve 4 gpus 8h olvi-1 at 1pm")
    _say(lab.admin, f'/maintenance olvi-2 gpus 4-7 tue 9am-1pm for "{note}"', "/maintenance olvi-1 wed 9am-5pm")
    _say(lab.admin, "/maintenance olvi-2 gpu 6 2h now", "/maintenance olvi-2 4 gpus 2h now", "/maintenance")
    lab.wait("15m")
    _say(lab.carol, "/schedule", "/schedule olvi-1", "/free olvi-2", "/reserve 2 gpus 2h olvi-1 wed 10am")
    _say(lab.admin, "/maintenance cancel M1", "/maintenance olvi-2 retire", "/free olvi-2")


def _oversight(lab, note):
    lab.at("09:00")
    lab.alice.says(f'/reserve 4 gpus 2h olvi-2 now for "{note}"')
    lab.alice.runs("olvi-2", range(3))
    lab.bob.runs("olvi-1", range(5))
    lab.run("visitor", "olvi-2", range(3, 8))
    lab.at("tue 09:00")
    commands = "/usage everyone", "/digest", "/why bob", "/audit", "/audit R1", "/assign", "/exempt visitor", "/exempt"
    own = "/usage", "/dashboard", "/calendar", "/calendar revoke"
    return [*map(lab.admin.says, commands), *map(lab.alice.says, own)]


def _slurm(lab, note):
    lab.at("09:00")
    login = Login(lab, slurm := like_the_real_one())
    slurm.add(["mig01"], {"a100_1g.10gb": 7}, "gpu")
    job = slurm.start("bob", gpu02=4)
    slurm.start("alice", gpu01=2)
    slurm.queue("alice", 8, "gpu", "Resources", starts_in_s=3600)
    slurm.change("mix01", state="draining", reason=as_reported(note))
    lab.alice.runs("gpu01", [0], busy=False)
    login.report()
    commands = ["/free", "/free gpu01", "/free mix01", "/mine", "/watch 4 a100", "/schedule", "/reserve 7 a100 1h"]
    commands += ["/reserve 2 nodes 4 gpus 12h", "/reserve 1 gpu 3d", "/reserve 1h 80gb after 6pm by tomorrow 9am"]
    heard = list(map(lab.alice.says, commands))
    slurm.end(job)
    login.keep_reporting(62)
    lab.wait("10m")
    return [*heard, lab.alice.says("/free")]


_SETTINGS = {
    _oversight: {"url": "https://gpudibs.example.edu"},
    _slurm: {"hardware": {"gpu01": Hardware(4)}, "slurm": {"login1": {"nodes": ["gpu*", "mi*"]}}},
}


def card_of(heard):
    return activity_for(heard.view, "id", {who: f"29:{who}" for who in PEOPLE})["attachments"][0]["content"]


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        messages = every_message(Path(folder))
        titles = ["olvi-2: 5 GPUs available", "R1 · 4 GPUs on olvi-1", "Could your R1 start later? Bob has a deadline"]
        cards = [card_of(next(heard for heard in messages if heard.view.title == title)) for title in titles]
        browser.screenshot(Path(folder), cards, 350, tools.ROOT / "docs/cards.png", "1106,400")
