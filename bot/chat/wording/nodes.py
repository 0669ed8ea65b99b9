"""Messages about a node's health and its drives."""

import shlex

from bot.chat.views import Fact, Line, View, view
from bot.chat.wording.voice import MOST_ROWS, Voice, and_more, named_gpus
from bot.core.drives import FILLING_ABOVE, MOST_ASKED, drive_key
from bot.core.node import Drive, Node, Trouble

_FIND_THEM = Line("fuser -v /dev/nvidia*", "code")


def down(voice: Voice, node: Node) -> View:
    if node.name in voice.turn.policy.slurm:
        return view(
            f"The Slurm cluster at {node.name} has been unknown since {voice.at(node.unknown_since or voice.turn.now)}",
            f"Its agent can't read Slurm: {node.problem}"
            if node.problem
            else f"Please check the agent on {node.name}.",
            Line("Until it is back, I offer none of its GPUs.", "quiet"),
            tone="warning",
        )
    return view(
        f"{node.name} has been unknown since {voice.at(node.unknown_since or voice.turn.now)}",
        f"Its agent can't read the GPUs: {node.problem}"
        if node.problem
        else "If the node is up, run there: gpudibs-agent doctor",
        Line("Until it is back, its GPUs count for and against nobody.", "quiet"),
        tone="warning",
    )


def up(voice: Voice, node: Node) -> View:
    return view(f"{node.name} is reporting again", tone="good")


def trouble(node: Node, troubles: tuple[Trouble, ...]) -> View:
    causes = {
        "doubt": "{detail}",
        "fault": "Faulty, so neither free nor a spare: {detail}",
        "unexplained": "Memory is in use, but the driver lists no process for it.",
        "dead": "Held by a process that has exited (pid {detail}), whose owner I never saw.",
    }
    rows = [
        Fact("Agent" if t.gpu is None else f"GPU {t.gpu}", causes[t.kind].format(detail=t.detail)) for t in troubles
    ]
    has_leftovers = any(each.kind in ("unexplained", "dead") for each in troubles)
    return view(
        f"{node.name} needs a look",
        *rows[:MOST_ROWS],
        and_more(len(rows)),
        "A job's children may have outlived it. As root, this lists them:" if has_leftovers else None,
        _FIND_THEM if has_leftovers else None,
        Line("Nobody is blamed for this, and I won't repeat it.", "quiet"),
        tone="warning",
    )


def leftover(node: Node, troubles: tuple[Trouble, ...]) -> View:
    numbers = sorted({each.gpu for each in troubles if each.gpu is not None})
    return view(
        f"A job of yours has exited, but still holds {named_gpus(numbers)} on {node.name}",
        f"Its process (pid {troubles[0].detail}) is gone. A child of it, such as a data loader, usually keeps the "
        "memory. This lists your processes that have a GPU open; kill those that are left over:",
        _FIND_THEM,
        Line(f"Until then {'it counts' if len(numbers) == 1 else 'they count'} as yours.", "quiet"),
    )


def size(mib: int) -> str:
    return f"{mib / 2**20:.1f} TiB" if mib >= 2**20 else f"{mib / 1024:.0f} GiB" if mib >= 1024 else f"{mib} MiB"


def drives_seen(voice: Voice) -> list[tuple[Node, Drive]]:
    """Each drive once, fullest first. A shared one is read from a node that is reporting, and has its scan."""
    every = [(node, drive) for node in voice.turn.state.nodes_in_order() for drive in node.drives]
    every.sort(key=lambda seen: (seen[0].known, bool(seen[1].homes)))
    return sorted({drive_key(*seen): seen for seen in every}.values(), key=lambda seen: -seen[1].percent)


def disk(voice: Voice, seen: list[tuple[Node, Drive]], person: str) -> View:
    if not seen:
        return view("No drives are reported", "An admin names them with the agent's --disk and --shared-disk.")
    accounts, rows = voice.turn.state.accounts_of(person), []
    for node, drive in seen[:MOST_ROWS]:
        own = sum(mib for account, mib in drive.homes if account in accounts)
        parts = [_fullness(drive), f"your home {size(own)}" if own else ""]
        parts.append(f"as of {voice.at(node.unknown_since)}" if node.unknown_since else "")
        rows.append(Fact(_name(node, drive), " · ".join(filter(None, parts))))
    return view("Space on the drives", *rows, and_more(len(seen)))


def drive_full(voice: Voice, node: Node, drive: Drive) -> View:
    largest = [Fact(voice.name(voice.turn.state.holder_of(who)), size(mib)) for who, mib in drive.homes[:MOST_ASKED]]
    return view(
        f"{_name(node, drive)} is {_fullness(drive)}",
        Line("The largest homes", "heading") if largest else None,
        *largest,
        Line("I won't repeat this until there has been room again.", "quiet"),
        tone="warning",
    )


def large_home(node: Node, drive: Drive, account: str) -> View:
    title = f"{_name(node, drive)} is {drive.percent:.0f}% full, and your home is among the largest"
    held = f"At the last scan it held {size(dict(drive.homes)[account])}."
    local = [other for other in node.drives if not other.shared and other.path != drive.path]
    roomy = max((other for other in local if other.percent <= FILLING_ABOVE), key=lambda d: d.free_mib, default=None)
    path = roomy.path if roomy else "/data"
    if not roomy and any(other.path == path for other in node.drives):
        return view(title, f"{held} Could you delete what you no longer need? I ask once a week at most.")
    own = f'{shlex.quote(path.rstrip("/"))}/"$USER"'
    commands = [
        f"mkdir -p {own}",
        "chmod 700 ~/.cache/huggingface",  # it holds their access token
        f"mv ~/.cache/huggingface {own}/",
        f"export HF_HOME={own}/huggingface",
    ]
    return view(
        title,
        f"{held} Could you move projects to {path}? The Hugging Face cache is often the largest part:",
        Line("\n".join(commands), "code"),
        Line(f"Add the last line to your profile. Each node has its own {path}. I ask once a week at most.", "quiet"),
    )


def _name(node: Node, drive: Drive) -> str:
    return drive.path if drive.shared else f"{drive.path} on {node.name}"


def _fullness(drive: Drive) -> str:
    return f"{drive.percent:.0f}% full, with {size(drive.free_mib)} free"
