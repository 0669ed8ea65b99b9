"""Linking Unix accounts, and what the bot knows of a person."""

from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording.voice import MOST_BUTTONS, MOST_ROWS, Voice, named_gpus
from bot.core.model import LinkCode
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
            "and claims. Each breach of a rule, with the GPUs involved.",
        ),
        Fact(
            "For now",
            "Your jobs' GPUs and pids, the node that you last used, your watches, my open messages to you and, "
            "if it is among the largest, your home directory's size.",
        ),
        Fact("Never", "Your programs' arguments, environment or file names, or any chat that is not a command."),
        None if accounts else _LINK,
    )
