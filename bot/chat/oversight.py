"""The admins' commands on accounts, and on what the bot has done."""

import re
from dataclasses import replace

from bot.chat.call import Answer, Call, Inquiry
from bot.chat.grammar import normal
from bot.chat.text import Misread, quoted
from bot.chat.whom import account_named, whom
from bot.chat.wording import accounts
from bot.chat.wording import audit as audit_words
from bot.chat.wording.voice import MOST_ROWS
from bot.core import people
from bot.core.audit import DECISIONS_APART, DELIVERIES, NOT_MESSAGES, REST_ON_EVIDENCE, Search
from bot.core.history import Past

_ACCOUNT = re.compile(r"[\w.$][\w.$@\\-]{0,255}")
_UNDO = ("off", "undo", "nobody", "none")
_PAGE = re.compile(r"(?:^| )before (\d{1,9})$")
_KEY = re.compile(r"([rm]) ?(\d{1,9})")
_ENTRIES_FOR_WHY = 4


def assign(call: Call) -> Answer:
    turn, state = call.turn, call.turn.state
    people.require_admin(turn, call.ask.person)
    words = [word for word in call.args.words().rstrip(".!").split() if word.lower() not in ("to", "=", "->")]
    if normal(" ".join(words)) in ("", "list"):
        return Answer("accounts", accounts.unlinked_accounts(call.voice), private=True)
    # A mention may come first, and arrives as the words of a name.
    name = {word for person in state.people if person.address in call.ask.mentions for word in person.name.split()}
    if name and len(words) > len(name) and words[0] in name:
        words.insert(0, words.pop())
    account, rest = _account(call, words[0]), " ".join(words[1:])
    if account in turn.policy.accounts:
        raise Misread(f"The settings say whose the account {account} is. Change it there, under [accounts].")
    if account == "root":
        raise Misread("Everyone with sudo can be root, so it can't be one person's.", ["/exempt root"])
    if normal(rest) in _UNDO:
        people.assign(turn, account, None)
    elif state.member(person := whom(call, rest, f"/assign {account}")) is None:
        raise Misread(f"{quoted(rest)} is not a member of the team.", ["/assign"])
    else:
        people.assign(turn, account, person)
    return Answer("noted", accounts.assigned(call.voice, account))


def exempt(call: Call) -> Answer:
    people.require_admin(call.turn, call.ask.person)
    words = call.args.words().rstrip(".!").split()
    if normal(" ".join(words)) in ("", "list", *_UNDO):
        return Answer("accounts", accounts.exempt_accounts(call.voice), private=True)
    undo = len(words) > 1 and normal(words[-1]) in _UNDO
    if call.ask.mentions or len(words) - undo > 1:
        own = call.turn.state.accounts_of(whom(call, " ".join(words[: len(words) - undo]), "/exempt"))
        raise Misread("/exempt takes one Unix account.", (f"/exempt {account}{' off' * undo}" for account in own))
    account = _account(call, words[0])
    people.exempt(call.turn, account, not undo)
    return Answer("noted", accounts.exempted(call.voice, account))


def why(call: Call) -> Inquiry:
    """Anyone may ask about themselves."""
    words = call.args.words()
    if call.ask.node:  # an admin's messages are about others, and root there can speak as anyone
        raise Misread("Please ask me that in Teams.")
    if normal(words) in ("", "me") and not call.ask.mentions:
        holder = call.ask.person
    else:
        people.require_admin(call.turn, call.ask.person)
        holder = whom(call, words, "/why")

    async def answer(past: Past) -> Answer:
        search = Search(about=holder, most=_ENTRIES_FOR_WHY)
        entries = await past.entries(replace(search, kinds=REST_ON_EVIDENCE))
        entries += await past.entries(replace(search, apart_from=(*REST_ON_EVIDENCE, *NOT_MESSAGES, *DELIVERIES)))
        messages = tuple(entry.message for entry in entries if entry.message)
        entries += await past.entries(Search(about=holder, kinds=DELIVERIES, messages=messages)) if messages else []
        entries.sort(key=lambda entry: -(entry.number or 0))
        return Answer("why", audit_words.why(call.voice, holder, entries), private=True)

    return answer


def audit(call: Call) -> Inquiry:
    people.require_admin(call.turn, call.ask.person)
    words = call.args.words()
    page = _PAGE.search(words.lower())
    words = words[: page.start()] if page else words
    topic = person = None
    if key := _KEY.fullmatch(normal(words)):
        topic = f"{key[1].upper()}{int(key[2])}"
    elif words or call.ask.mentions:
        topic = None if call.ask.mentions else call.args.node_names().named(normal(words))
        person = None if topic else whom(call, words, "/audit")
    search = Search(person, topic, apart_from=DECISIONS_APART, before=page and int(page[1]), most=MOST_ROWS + 1)

    async def answer(past: Past) -> Answer:
        return Answer("audit", audit_words.latest(call.voice, topic, person, await past.entries(search)), private=True)

    return answer


def _account(call: Call, word: str) -> str:
    word = word.strip("\"'“”‘’`:,")
    if not _ACCOUNT.fullmatch(word):
        raise Misread(f"{quoted(word)} is not the name of a Unix account, which comes first.", [f"/{call.args.verb}"])
    return account_named(call.turn.state, word) or word
