"""A deadline's claim on other people's reservations, from the first pings until it is granted or cancelled."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from bot.core import objections, planner
from bot.core.clock import DAY, FOREVER, HOUR, MINUTE
from bot.core.lookup import find
from bot.core.notices import CHANNEL
from bot.core.placing import is_too_late, is_too_many, need_of, obstacles_to, put_in
from bot.core.rearranging import MOST_MOVES, best_plan, holds_good
from bot.core.refusals import DeadlineMissed, DoesNotApply, Obstacles, Verb, WhichOne
from bot.core.reservation import Claim, Claimant, Move, Reservation, Slot, Status
from bot.core.state import Turn

NO_PLAN = "no plan"  # the reason on a claim that a change has left without one
LONGEST_SILENT_DELAY = 12 * HOUR
OVERTAKEN_WITHIN = 15 * MINUTE
LATELY = 30 * DAY


def meet_deadline(turn: Turn, reservation: Reservation) -> Reservation:
    way = way_to_meet(turn, reservation)
    if way is None:
        raise missed(turn, reservation)
    if isinstance(way, Slot):
        return put_in(turn, reservation, way)
    turn.state.claimants.put(Claimant(reservation.owner, (*recent_claims(turn, reservation.owner), turn.now)))
    return _propose(turn, reservation, way)


def way_to_meet(turn: Turn, reservation: Reservation, in_place_of: Claim | None = None) -> Slot | Claim | None:
    """`in_place_of` is a plan that stands. Only one that disturbs less, and leaves time to answer, replaces it."""
    request = reservation.request
    if (request.start or turn.now) < turn.now:
        return None
    need = need_of(turn, reservation, request)
    if slot := planner.place(turn, need, request, reservation.asked_at):
        return slot
    most_moves = len(in_place_of.moves) if in_place_of else MOST_MOVES
    found = best_plan(turn, need, request, most_moves, may_hurry=in_place_of is None)
    plan = min(filter(None, [in_place_of, found]), key=lambda plan: (len(plan.moves), plan.delay), default=None)
    return plan.slot if plan and not plan.moves else plan


def missed(turn: Turn, reservation: Reservation) -> DeadlineMissed:
    turn, request = turn.for_offers(), reservation.request
    need = replace(need_of(turn, reservation, request), approved=is_too_many(turn, reservation, request))
    from_then = replace(
        request, start=None, at_once=False, after=max(turn.now, request.start or request.after or turn.now)
    )
    nodes, horizon = planner.candidates(turn, request.node), turn.now + turn.policy.horizon
    earliest = planner.best(turn, need, nodes, planner.soonest_start(turn, from_then), horizon)
    if is_too_late(turn, from_then):
        return DeadlineMissed(request, Obstacles(), earliest, None)
    fewer = planner.most_that_fit(turn, need, from_then, turn.now)
    return DeadlineMissed(request, obstacles_to(turn, need, from_then, turn.now), earliest, fewer)


def recent_claims(turn: Turn, person: str) -> list[datetime]:
    claimant = turn.state.claimants.get(person)
    return [at for at in claimant.claimed_at if at > turn.now - LATELY] if claimant else []


def accept(turn: Turn, person: str, key: str | None, edition: int | None) -> Reservation:
    reservation, claim = _asking(turn, "accept", person, key)
    if edition not in (None, claim.edition):
        raise DoesNotApply("plan changed", reservation)
    reservation = _answer(
        turn, reservation, claim, [replace(m, answer="accepted", words="") for m in claim.moves_of(person)]
    )
    return _settle(turn, reservation)


def decline(turn: Turn, person: str, key: str | None, words: str) -> Reservation:
    reservation, claim = _asking(turn, "decline", person, key)
    declined = [replace(move, answer="declined", words=words or move.words) for move in claim.moves_of(person)]
    for other in (turn.state.reservations[move.key] for move in declined):
        turn.state.reservations.put(replace(other, declined=tuple(sorted({*other.declined, reservation.owner}))))
    return _settle(turn, _answer(turn, reservation, claim, declined))


def owner_told(turn: Turn, reservation: Reservation, owner: str, *, reached: bool) -> Reservation:
    """Start counting their silence, which means nothing if the message never reached them."""
    claim = reservation.open_claim
    if claim is None:
        return reservation
    told = (
        replace(move, silence=move.silence.started(turn.now), silence_consents=move.silence_consents and reached)
        for move in claim.moves_of(owner)
        if move.silence.since is None
    )
    return _with(turn, reservation, claim, told)


def answer_due(turn: Turn, move: Move) -> datetime:
    return move.silence.reaches(turn.policy, turn.policy.answer_within) if move.answer == "awaited" else FOREVER


def last_call(claim: Claim) -> datetime:
    """When a plan that is about to be overtaken goes to the admins."""
    return claim.first_start - OVERTAKEN_WITHIN


def follow(turn: Turn, reservation: Reservation, claim: Claim, *, calendar_changed: bool) -> datetime:
    """Bring an open claim up to date, and say when it next needs a look."""
    if turn.now >= claim.first_start:
        _fail(turn, reservation)
        return FOREVER
    if calendar_changed:
        reservation = _replan(turn, reservation, claim)
    for move in reservation.open_claim.moves if reservation.open_claim else ():
        if not turn.state.member(move.owner):
            reservation = owner_told(turn, reservation, move.owner, reached=False)
    still_open = _settle(turn, reservation).open_claim
    if still_open is None:
        return FOREVER
    next_stage = still_open.first_start if still_open.disputed else last_call(still_open)
    return min(next_stage, *(answer_due(turn, move) for move in still_open.moves))


def grant(turn: Turn, reservation: Reservation, claim: Claim, by: str | None = None) -> Reservation:
    """Apply the whole plan. If a GPU has failed since it was made, it is planned again instead."""
    put = turn.state.reservations.put
    if not holds_good(turn, need_of(turn, reservation, reservation.request), claim):
        return _replan(turn, replace(reservation, approved_by=None), claim)
    # Each takes its place before any is judged against running jobs.
    moved = [turn.state.reservations[move.key] for move in claim.moves]
    put(replace(reservation, status=Status.SCHEDULED, slot=claim.slot))
    for move, other in zip(claim.moves, moved, strict=True):
        put(replace(other, slot=move.new))
    for move, other in zip(claim.moves, moved, strict=True):
        by_silence = other.moved_by_silence or move.answer == "consented by silence"
        other = put_in(turn, replace(other, moved_for=reservation.key, moved_by_silence=by_silence), move.new)
        if changed_by := other.owner if move.answer == "accepted" else by:
            objections.answer_with_a_change(turn, other, changed_by)
    reservation = put_in(turn, reservation, claim.slot)
    turn.tell("moved", reservation, *_owners(claim.moves))
    if by != reservation.owner:
        turn.tell("granted", reservation, reservation.owner)
    return reservation


def _settle(turn: Turn, reservation: Reservation) -> Reservation:
    """Draw the consequences of the answers, and of the silences, so far."""
    claim = reservation.open_claim
    if claim is None:
        return reservation
    silent = [move for move in claim.moves if answer_due(turn, move) <= turn.now]
    withheld = {m.owner for m in silent if not m.silence_consents or answer_due(turn, m) > last_call(claim)}
    lapsed = (replace(move, answer="silent" if move.owner in withheld else "consented by silence") for move in silent)
    reservation = _with(turn, reservation, claim, lapsed)
    claim = reservation.claim or claim
    if all(move.is_agreed for move in claim.moves):
        return grant(turn, reservation, claim)
    is_stuck = any(move.answer in ("declined", "silent") for move in claim.moves)
    if not claim.disputed and (is_stuck or turn.now >= last_call(claim)):
        reservation = turn.state.reservations.put(replace(reservation, claim=replace(claim, disputed=True)))
        turn.tell("dispute", reservation, *turn.admins)
    return reservation


def _replan(turn: Turn, reservation: Reservation, claim: Claim) -> Reservation:
    """What is left of the old plan stays unless a new one disturbs less, so that nobody is asked twice for nothing."""
    unchanged = (m for m in claim.moves if (r := turn.state.reservations.get(m.key)) and _can_make(r, m))
    rest = replace(claim, moves=tuple(unchanged))
    stands = holds_good(turn, need_of(turn, reservation, reservation.request), rest)
    way = way_to_meet(turn, reservation, in_place_of=rest if stands else None)
    if way is None:
        return _fail(turn, replace(reservation, reason=NO_PLAN))
    if isinstance(way, Claim):
        return _propose(turn, reservation, way)
    reservation = put_in(turn, replace(reservation, claim=Claim(way, ())), way)
    turn.tell("granted", reservation, reservation.owner)
    return reservation


def _can_make(reservation: Reservation, move: Move) -> bool:
    return reservation.slot == move.old and reservation.approved_by is None


def _propose(turn: Turn, reservation: Reservation, plan: Claim) -> Reservation:
    """Whoever is asked for the same new start as before keeps their answer, and is not pinged again."""
    earlier = reservation.claim
    asked = {(move.key, move.old.start, move.new.start): move for move in (earlier.moves if earlier else ())}
    kept, fresh = [], []
    for move in plan.moves:
        other = turn.state.reservations[move.key]
        if same := asked.get((move.key, move.old.start, move.new.start)):
            kept.append(replace(same, old=move.old, new=move.new))
        else:
            needs_a_yes = other.request.deadline or other.moved_by_silence or move.delay > LONGEST_SILENT_DELAY
            fresh.append(replace(move, silence_consents=not (needs_a_yes or _said_no(turn, move, reservation))))
    edition = earlier.edition + bool(fresh) if earlier else 1
    claim = Claim(plan.slot, (*kept, *fresh), edition)
    if earlier and earlier.disputed:  # it stays with the admins for as long as its cause does
        unwilling = {
            m.owner for m in earlier.moves if m.answer in ("declined", "silent") or _said_no(turn, m, reservation)
        }
        claim = replace(claim, disputed=turn.now >= last_call(claim) or not unwilling.isdisjoint(_owners(claim.moves)))
    reservation = turn.state.reservations.put(replace(reservation, claim=claim))
    if fresh:
        turn.tell("deadline_conflict", reservation, *_owners(fresh))
        turn.tell("mention", reservation, CHANNEL)
    return reservation


def _said_no(turn: Turn, move: Move, claiming: Reservation) -> bool:
    other = turn.state.reservations.get(move.key)
    return other is not None and claiming.owner in other.declined


def _fail(turn: Turn, reservation: Reservation) -> Reservation:
    failed = turn.state.reservations.put(replace(reservation, status=Status.CANCELLED))
    turn.tell("claim_failed", failed, failed.owner)
    return failed


def _asking(turn: Turn, verb: Verb, person: str, key: str | None) -> tuple[Reservation, Claim]:
    asking = [(r, claim) for r, claim in turn.state.open_claims() if claim.moves_of(person)]
    # People also name their own reservation, when they mean the claim on it.
    for other, claim in asking:
        if any(move.key == key for move in claim.moves_of(person)):
            raise WhichOne(verb, [other])
    reservation = find(turn, verb, key, (r for r, _ in asking))
    if reservation.open_claim is None:
        raise DoesNotApply("no claim", reservation)
    if not reservation.open_claim.moves_of(person):
        raise DoesNotApply("not asked", reservation)
    return reservation, reservation.open_claim


def _answer(turn: Turn, reservation: Reservation, claim: Claim, answers: list[Move]) -> Reservation:
    if all(move in claim.moves for move in answers):
        raise DoesNotApply("answered already", reservation)
    return _with(turn, reservation, claim, answers)


def _with(turn: Turn, reservation: Reservation, claim: Claim, moves: Iterable[Move]) -> Reservation:
    by_key = {move.key: move for move in (*claim.moves, *moves)}
    return turn.state.reservations.put(replace(reservation, claim=replace(claim, moves=tuple(by_key.values()))))


def _owners(moves: Iterable[Move]) -> list[str]:
    return list(dict.fromkeys(move.owner for move in moves))
