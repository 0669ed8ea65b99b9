"""The answer to /reserve where Slurm is the scheduler: a line to run, or why Slurm would not take it."""

from dataclasses import replace
from datetime import datetime

from bot.chat.call import Ask, Quote, Sbatch
from bot.chat.lengths import show_length
from bot.chat.slurm.jobs import near_the_cap
from bot.chat.slurm.voice import counted, driver_unseen, name_of, queue, roomiest, shape, typed, unknown, wanted
from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording.hardware import described, in_brackets
from bot.chat.wording.voice import Voice, gpus
from bot.core.clock import MINUTE
from bot.core.filters import ANY
from bot.core.reservation import Request
from bot.core.slurm.advice import Advice, Misfit
from bot.core.slurm.records import Wish

_DROPS = "Slurm drops a job that can't end by then."
_LATE = "By that estimate it would end too late, and Slurm would drop it."


def job_for(voice: Voice, advice: Advice, request: Request) -> Sbatch:
    zone = voice.turn.policy.slurm[advice.cluster.login].timezone or voice.turn.policy.timezone

    def on_its_clock(moment: datetime | None) -> str | None:
        return f"{moment.astimezone(zone):%Y-%m-%dT%H:%M}" if moment else None

    return {
        "gpus_per_node": advice.gpus_per_node,
        "minutes": request.length // MINUTE,
        "nodes": advice.nodes,
        "gpu_type": advice.gpu_type,
        "partition": advice.route.partition.name,
        "qos": advice.route.qos,
        "account": advice.route.account,
        "constraint": advice.constraint,
        "nodelist": advice.nodelist,
        "exclude": advice.exclude,
        "begin": on_its_clock(request.start or request.after),
        "deadline": on_its_clock(request.deadline),
    }


def how_to_submit(voice: Voice, ask: Ask, wish: Wish, request: Request, advice: Advice, quote: Quote) -> View:
    login, begin = advice.cluster.login, request.start or request.after
    size = f"{shape(advice.nodes, advice.gpus_per_node)}{in_brackets(wish.hardware)} for {show_length(request.length)}"
    if quote.line is None:
        return view(f"I can't write an sbatch line for {size}", f"Its {quote.refusal}.", tone="warning")
    is_late = request.deadline and quote.starts_at and quote.starts_at + request.length > request.deadline
    news, where = unknown(voice, login), "here" if ask.node == login else f"on {login}"
    return view(
        f"Slurm may refuse {size}" if quote.refusal else f"To get {size}, submit to Slurm",
        Line(f"Nothing is booked. Run this {where}, with your own script:", "quiet"),
        Line(quote.line, "code"),
        Fact("Slurm says", quote.refusal) if quote.refusal else None,
        Fact("Not before", voice.at(begin)) if begin else None,
        Fact("Start", _start(voice, quote.starts_at)) if quote.starts_at else None,
        Fact("Deadline", f"{voice.at(request.deadline)}. {_LATE if is_late else _DROPS}") if request.deadline else None,
        None if begin else Fact("Room now", news or _room(advice)),
        None if begin or news else queue(advice.cluster, advice.rooms),
        "Slurm may stop it at any time for another job, so save checkpoints."
        if wish.preemptible or advice.route.partition.preemptible
        else None,
        driver_unseen(voice, wish, advice.rooms),
        near_the_cap(voice, ask.person, advice.cluster),
        Line("Slurm was asked under the agent's account, so your limits and priority may differ.", "quiet")
        if quote.refusal or quote.starts_at
        else None,
        Button("Tell me when", f"/watch {typed(voice, wish)}") if not (advice.fits_now or begin) else None,
        tone="warning" if quote.refusal or is_late else "plain",
    )


def _start(voice: Voice, start: datetime) -> str:
    return ("At once" if start <= voice.turn.now + MINUTE else voice.at(start)) + ", by Slurm's estimate"


def _room(advice: Advice) -> str:
    found = advice.with_room
    if advice.fits_now:
        return roomiest(found)
    if not advice.can_start:
        return "none: it would wait for nodes that are out of service"
    return f"only on {counted(len(found), 'node')}" if found else "none"


def misfit(voice: Voice, wish: Wish, request: Request | None, why: Misfit) -> View:
    """With no request, it is a watch that could never be met."""

    def again(title: str, other: Wish, changed: Request | None = request) -> Button:
        return Button(title, command(voice, other, changed))

    slurm = name_of(voice, wish.place) if wish.place and wish.place in voice.turn.policy.slurm else "Slurm"
    match why.why:
        case "unread":
            return view(
                f"{slurm} has not reported yet, so I don't know its nodes.",
                Button("Try again", command(voice, wish, request)),
            )
        case "too long" if request and why.longest:
            longest = show_length(why.longest)
            return view(
                f"{slurm} allows {longest} at most on those nodes.",
                "Save checkpoints, and chain jobs with sbatch's --dependency.",
                again(f"Make it {longest}", wish, replace(request, length=why.longest)),
            )
        case "shape":
            return view(
                f"{slurm} can't give {wanted(wish)}.",
                f"The largest such node has {gpus(why.widest)}, and a job gets the same number on each of its nodes.",
                *(again(shape(other.nodes or 1, other.gpus), other) for other in why.wishes),
            )
        case "no partition" if wish.preemptible:
            title = "I know of no preemptible partition or QOS for those nodes."
            return view(title, again("Without preemption", replace(wish, preemptible=False)))
        case "no partition":
            title = "No partition that is up, open to the lab and safe from preemption has those nodes."
            return view(title, again("Try preemptible", replace(wish, preemptible=True)))
        case "cannot pick":
            title = "No GRES type or feature tells those GPUs from the others in their partition."
            return view(
                title, "Name a node instead.", Button("See the nodes", f"/free {typed(voice, wish, with_count=False)}")
            )
    return no_such_gpus(voice, wish)


def no_such_gpus(voice: Voice, wish: Wish) -> View:
    where = f"on {wish.place}" if wish.place else "that Slurm has"
    anything = typed(voice, Wish(place=wish.place), with_count=False)
    return view(
        f"No GPU {where} is known to match: {described(wish.hardware)}",
        Line("I go by Slurm's GRES types and features.", "quiet"),
        Button("See what there is", f"/free {anything}".strip()),
    )


def command(voice: Voice, wish: Wish, request: Request | None) -> str:
    if request is None:
        return f"/watch {typed(voice, wish)}"
    times = replace(request, gpus=1, node=None, wanted=ANY, note="")
    return voice.typed_request(times).replace("1 gpu", typed(voice, wish), 1)
