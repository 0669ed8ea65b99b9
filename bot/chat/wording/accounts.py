"""Linking Unix accounts, and what the bot knows of a person."""

from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording.voice import MOST_BUTTONS, MOST_ROWS, Voice, and_more, named_gpus
from bot.core.model import LinkCode
from bot.core.people import accounts_seen
from bot.core.refusals import CannotLink

_LINKED_BY = {"sign-in name": "by your sign-in name", "code": "by you, with a code", "admin": "by an admin"}
_CANNOT = {
    "not linked": "The account {account} is linked to nobody. Send me /link in Teams, and type the code here.",
    "code from chat": "Send me /link in Teams. Then type the code here: dibs link CODE",
    "bad code": "That code is wrong, used or out of date. Send me /link in Teams for a new one.",
    "root": "Please type that as yourself, without sudo.",
    "taken": "The account {account} is linked to someone else, who would have to /unlink it first.",
    "by admin": "An admin decides whose the account {account} is. Please ask {admins}.",
}
_LINK = Button("Link an account", "/link")


def not_linked() -> View:
    return view("I can't tell which jobs are yours yet", "No Unix account is linked to you.", _LINK)


def code(voice: Voice, offer: LinkCode) -> View:
    return view(
        "Type this on a GPU server, logged in as yourself",
        Line(f"dibs link {offer.code[:5]}-{offer.code[5:]}", "code"),
        Line(f"It works once, until {voice.at(offer.expires_at)}. Whoever types it can book as you.", "quiet"),
    )


def sent_privately() -> View:
    return view("I've answered in a direct message.")


def now_linked(voice: Voice, account: str, person: str) -> View:
    return view(f"The account {account} is now linked to {voice.name(person)}.", tone="good")


def linked(account: str) -> View:
    return view(
        f"The Unix account {account} is now linked to you",
        "Its jobs count as yours, and it can book for you with dibs.",
        Button("That wasn't me", f"/unlink {account}"),
        tone="good",
    )


def unlinked(account: str) -> View:
    return view(f"The account {account} is no longer linked to you.")


def cannot_link(voice: Voice, error: CannotLink) -> View:
    return view(_CANNOT[error.why].format(account=error.account, admins=voice.admins()))


def which_account(own: list[str]) -> View:
    if not own:
        return not_linked()
    return view("Which of your accounts?", *(Button(account, f"/unlink {account}") for account in own[:MOST_BUTTONS]))


def assigned(voice: Voice, account: str) -> View:
    if link := voice.turn.state.links.get(account):
        return view(now_linked(voice, account, link.person).title, _never_seen(voice, account), tone="good")
    return view(f"The account {account} is now linked to nobody.", "Its owner can link it by sending me /link.")


def exempted(voice: Voice, account: str) -> View:
    if not voice.turn.is_exempt(account):
        return view(f"The limit and the spare apply to the account {account}.", tone="good")
    return view(
        f"The account {account} is now exempt from the limit and the spare.",
        "Its GPUs still show as held, and reservations still come first.",
        _never_seen(voice, account),
        Button("Undo", f"/exempt {account} off"),
        tone="good",
    )


def _never_seen(voice: Voice, account: str) -> Line | None:
    state = voice.turn.state
    seen = state.visits.get(account) or state.nodes.tagged(account) or state.allocations.tagged(account)
    return None if seen else Line("I have never seen that account on a GPU, so please check its spelling.", "quiet")


def unlinked_accounts(voice: Voice) -> View:
    state = voice.turn.state
    rows = {}
    now_on = {account: each.node for each in state.allocations for account in each.tags}
    now_on |= {account: node.name for node in reversed(state.nodes_in_order()) for account in node.tags}
    for account in sorted(accounts_seen(state), key=lambda account: (account not in now_on, account)):
        node, visit = now_on.get(account), state.visits.get(account)
        if (node or visit) and not state.links.get(account) and not voice.turn.is_exempt(account):
            last = f"last on {visit.node}, {voice.at(visit.left_at)}" if visit else ""
            rows[account] = f"on {node} now" if node else last
    return view(
        "Unix accounts that are linked to nobody" if rows else "Every account that has used a GPU is linked",
        *(Fact(account, rows[account]) for account in list(rows)[:MOST_ROWS]),
        and_more(len(rows)),
        *(Button(f"Assign {a}", f"/assign {a}", asks="Whose? A name") for a in list(rows)[:MOST_BUTTONS]),
    )


def exempt_accounts(voice: Voice) -> View:
    exempt = sorted(ruling.account for ruling in voice.turn.state.rulings if ruling.exempt)
    return view(
        "Exempt from the limit and the spare" if exempt else "No account is exempt",
        ", ".join(exempt[:MOST_ROWS]) or "To exempt one: /exempt ACCOUNT",
        and_more(len(exempt)),
        *(Button(f"End it for {account}", f"/exempt {account} off") for account in exempt[:MOST_BUTTONS]),
    )


def whoami(voice: Voice, person_id: str) -> View:
    state = voice.turn.state
    person, accounts = state.people[person_id], state.accounts_of(person_id)
    held: dict[tuple[str, str], list[int]] = {}
    for node in state.nodes_held_by(person_id):
        for holding in node.holdings if node.known else ():
            if holding.account in accounts and holding.left_at is None:
                how = f", known by {holding.known_by}" if holding.known_by else ""
                held.setdefault((node.name, f"{holding.account}{how}"), []).append(holding.gpu)
    return view(
        f"You are {person.name}" + (", an admin" if person_id in voice.turn.policy.admins else ""),
        Fact("Sign-in", person.sign_in) if person.sign_in else None,
        *(Fact("Account", f"{name}, linked {_LINKED_BY[state.links[name].by]}") for name in accounts[:MOST_ROWS]),
        None if accounts else "No Unix account is linked to you.",
        *[Fact(node, f"{named_gpus(numbers)} as {how}") for (node, how), numbers in held.items()][:MOST_ROWS],
        Line("What I store about you", "heading"),
        Fact(
            "Kept",
            "Your name, sign-in name, Teams ids and accounts. Your reservations, with their notes, objections "
            "and claims. Your GPU-hours by day. An audit log of your commands that booked or changed "
            "something, or were turned down, and of my messages to you, with the GPUs and pids behind them.",
        ),
        Fact(
            "For now",
            "When your jobs held which GPUs, the node that you last used, your watches, my open messages to you and, "
            "if it is among the largest, your home directory's size.",
        ),
        Fact("Never", "Your programs' arguments, environment or file names, or any chat that is not a command."),
        None if accounts else _LINK,
    )
