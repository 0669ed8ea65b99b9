"""Commands in a lab that has Slurm nodes. Each is given `own`, which answers for the lab's own nodes."""

from collections.abc import Callable
from dataclasses import replace

from bot.chat.call import Answer, Ask, Call, Consultation, Inquiry, Quote
from bot.chat.lengths import show_length
from bot.chat.slurm import advice as advice_words
from bot.chat.slurm import free as free_words
from bot.chat.slurm import jobs, notices
from bot.chat.slurm.asking import asked_in, place_named
from bot.chat.slurm.voice import counted, typed
from bot.chat.text import Misread, quoted
from bot.chat.views import Block, Button, Line, View, view
from bot.chat.wording.voice import MOST_BUTTONS, Voice
from bot.chat.wording.watches import UNWATCH, unwatched
from bot.core.refusals import Refusal
from bot.core.reservation import Request
from bot.core.slurm import watches
from bot.core.slurm.advice import Advice, Misfit, advise
from bot.core.slurm.records import Wish
from bot.core.slurm.room import clusters_for, rooms
from bot.core.slurm.tracking import is_known, is_unread
from bot.core.state import Turn

Own = Callable[[Call], Answer | Inquiry]


def perform(call: Call, own: Own) -> Answer | Inquiry:
    if call.args.verb not in _COMMANDS:
        return own(call)
    try:
        return _COMMANDS[call.args.verb](call, own)
    except Misread as misread:
        if not misread.name or not any(is_unread(call.turn.state, login) for login in call.turn.policy.slurm):
            raise
        cause = f"Slurm has not reported yet, so I can't tell whether {quoted(misread.name)} is one of its nodes."
        raise Misread(cause, misread.fixes) from None


def _may_serve(found: Advice | Misfit) -> bool:
    return isinstance(found, Advice) or found.why == "unread"


def _answer(own: Own, call: Call) -> Answer:
    answer = own(call)
    assert isinstance(answer, Answer)
    return answer


def _has_own_nodes(call: Call) -> bool:
    return any(call.turn.state.nodes)


def _with(answer: Answer, *parts: Block | Button | None) -> Answer:
    more = view("", *parts)
    buttons = tuple(dict.fromkeys(answer.view.buttons + more.buttons))[:MOST_BUTTONS]
    return replace(answer, view=replace(answer.view, blocks=answer.view.blocks + more.blocks, buttons=buttons))


def _refused(why: View) -> Answer:
    return Answer("refused", replace(why, tone="warning"))


def _free(call: Call, own: Own) -> Answer:
    asked, turn = asked_in(call), call.turn
    if asked.is_for_own_node:
        return _answer(own, call)
    wish = asked.wish
    if wish.nodes or wish.preemptible:
        fix = f"/free {typed(call.voice, replace(wish, preemptible=False), with_count=False)}".strip()
        raise Misread("/free takes a node and which GPUs will do. The rest is for /reserve and /watch.", [fix])
    every = [(cluster, rooms(turn, cluster, wish)) for cluster in clusters_for(turn, wish.place)]
    found = [(cluster, suited) for cluster, suited in every if suited or not cluster.nodes]
    nodes = {
        room.node.name: {"idle": None, "available": room.free if is_known(turn.state, cluster.login) else None}
        for cluster, suited in found
        for room in suited
    }
    if not asked.is_for_slurm and (not found or asked.own_could_serve):
        answer = _answer(own, call)
        if not found:
            return answer
        more = Button("Slurm's GPUs", f"/free {typed(call.voice, wish, with_count=False)}")
        lines = [Line(free_words.headline(call.voice, *each), "heading") for each in found[:MOST_BUTTONS]]
        listed = (answer.data or {}).get("nodes")
        answer = replace(answer, data={"nodes": (listed if isinstance(listed, dict) else {}) | nodes})
        return _with(answer, *lines, more)
    if not found:
        return _refused(advice_words.no_such_gpus(call.voice, wish))
    return Answer("free", free_words.free(call.voice, wish, found), {"nodes": nodes})


def _reserve(call: Call, own: Own) -> Answer | Inquiry:
    asked = asked_in(call)
    assert asked.request
    if asked.is_for_own_node:
        return own(call)
    found = advise(call.turn, call.ask.person, asked.wish, asked.request.length)
    if asked.is_for_slurm or (_may_serve(found) and not asked.own_could_serve):
        return _submit(call, asked.wish, asked.request, found)
    has_room = isinstance(found, Advice) and found.fits_now and not (asked.request.start or asked.request.after)
    instead = Button("Use Slurm, which has room now", advice_words.command(call.voice, asked.wish, asked.request))
    try:
        answer = _answer(own, call)
    except Refusal as refusal:
        if has_room:
            refusal.elsewhere = instead.title, instead.command
        raise
    made = call.turn.state.reservations.get(answer.topic or "")
    must_wait = made and (made.slot is None or made.slot.start > call.turn.now)
    return _with(answer, instead) if has_room and must_wait else answer


def _submit(call: Call, wish: Wish, request: Request, found: Advice | Misfit) -> Answer | Consultation:
    voice = call.voice
    if isinstance(found, Misfit):
        return _refused(advice_words.misfit(voice, wish, request, found))
    earliest_end = (request.start or request.after or call.turn.now) + request.length
    if request.deadline and earliest_end > request.deadline:
        fix = advice_words.command(voice, wish, replace(request, deadline=None))
        raise Misread(f"A job of {show_length(request.length)} can't end before {voice.at(earliest_end)}.", [fix])

    def answer(quote: Quote) -> Answer:
        words = advice_words.how_to_submit(voice, call.ask, wish, request, found, quote)
        starts_at = quote.starts_at.isoformat() if quote.starts_at else None
        return Answer("sbatch" if quote.line else "refused", words, {"sbatch": quote.line, "starts_at": starts_at})

    return Consultation(found.cluster.login, advice_words.job_for(voice, found, request), answer)


def _watch(call: Call, own: Own) -> Answer:
    asked, person = asked_in(call), call.ask.person
    if asked.is_for_own_node:
        return _answer(own, call)
    found = watches.outlook(call.turn, person, asked.wish)
    if not asked.is_for_slurm and (not _may_serve(found) or asked.own_could_serve):
        answer = _answer(own, call)
        is_waiting = UNWATCH in answer.view.buttons and isinstance(found, Advice)
        too = Button("Watch Slurm too", f"/watch {typed(call.voice, asked.wish)}")
        return _with(answer, too if is_waiting else None)
    if isinstance(found, Misfit):
        return _refused(advice_words.misfit(call.voice, asked.wish, None, found))
    if found.fits_now:
        return Answer("watching", notices.available(call.voice, asked.wish, found))
    return Answer("watching", notices.watching(call.voice, watches.watch(call.turn, person, asked.wish)))


def _unwatch(call: Call, own: Own) -> Answer:
    call.args.nothing()
    if watches.unwatch(call.turn, call.ask.person) and not call.turn.state.watches.tagged(f"of {call.ask.person}"):
        return Answer("noted", unwatched())
    return _answer(own, call)


def _mine(call: Call, own: Own) -> Answer:
    answer, person = _answer(own, call), call.ask.person
    listed, title = jobs.for_programs(call.voice, person), answer.view.title
    is_sure = all(is_known(call.turn.state, login) for login in call.turn.policy.slurm)
    if listed:
        title = "Your reservations and jobs" if call.turn.state.reservations_of(person) else "Your jobs"
    elif not _has_own_nodes(call):
        title = "I see no GPU jobs of yours" if is_sure else "Your jobs"
    # The last block is about their account.
    blocks = (*answer.view.blocks[:-1], *filter(None, jobs.mine(call.voice, person)), *answer.view.blocks[-1:])
    answer = replace(answer, view=replace(answer.view, title=title, blocks=blocks))
    answer = replace(answer, data=answer.data and answer.data | {"jobs": listed})
    return _with(answer, UNWATCH if watches.watches_of(call.turn, person) else None)


def _only_for_own_nodes(call: Call, own: Own) -> Answer | Inquiry:
    if (place := place_named(call)) or not _has_own_nodes(call):
        return _refused(notices.not_booked_here(place))
    return own(call)


def _rules(call: Call, own: Own) -> Answer:
    answer = _answer(own, call)
    return _with(answer if _has_own_nodes(call) else replace(answer, view=view(answer.view.title)), notices.RULES)


def _help(call: Call, own: Own) -> Answer:
    return _with(_answer(own, call), *notices.HELP)


_COMMANDS: dict[str, Callable[[Call, Own], Answer | Inquiry]] = {
    "free": _free,
    "reserve": _reserve,
    "watch": _watch,
    "unwatch": _unwatch,
    "mine": _mine,
    "rules": _rules,
    "help": _help,
    **dict.fromkeys(("schedule", "maintenance", "move"), _only_for_own_nodes),
}


def motd(turn: Turn, ask: Ask) -> Answer:
    voice, clusters = Voice(turn, turn.policy.timezone), clusters_for(turn, ask.node) or clusters_for(turn, None)
    running, queued = jobs.jobs_of(voice, ask.person, clusters[0])
    yours = f"You have {counted(len(running), 'GPU job')} running and {len(queued)} queued."
    title = free_words.headline(voice, clusters[0], rooms(turn, clusters[0], Wish()))
    more = Line("More: dibs free, dibs mine, dibs reserve 2 gpus 6h", "quiet")
    return Answer("motd", view(title, yours if running or queued else None, more))


def no_gpus_to_give(turn: Turn, ask: Ask) -> Answer:
    return _refused(notices.use_slurm())
