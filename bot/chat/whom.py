"""Which person, or which unlinked Unix account, an admin means."""

from collections.abc import Callable

from bot.chat.call import Call
from bot.chat.text import Misread, quoted
from bot.core.model import Person
from bot.core.people import accounts_seen
from bot.core.state import State


def whom(call: Call, words: str, command: str) -> str:
    """Returns a holder. `command` is what comes before the name in a corrected command."""
    state, words = call.turn.state, words.strip("@ ").rstrip(".!?,")
    if not words and not call.ask.mentions:
        raise Misread(f"Who? Put a name, a sign-in name or a mention after {command}.")
    found = [person for person in state.people if person.address in call.ask.mentions] or _called(state, words)
    if len(found) > 1:
        raise Misread(
            "That could be more than one person. Which?", (f"{command} {call.voice.handle(p.id)}" for p in found)
        )
    if found:
        return found[0].id
    if account := account_named(state, words):
        return state.holder_of(account)
    raise Misread(f"I know nobody called {quoted(words)}. Try their sign-in name.")


def account_named(state: State, word: str) -> str | None:
    """Phones capitalise, but Unix tells alice from Alice."""
    alike = [account for account in accounts_seen(state) if account.lower() == word.lower()]
    return word if word in alike else alike[0] if len(alike) == 1 else None


def _called(state: State, words: str) -> list[Person]:
    typed = words.casefold()
    parts = set(typed.replace(",", " ").split())
    tests: list[Callable[[Person], bool]] = [
        lambda person: typed in (person.id.casefold(), (person.sign_in or "").casefold()),
        lambda person: (
            parts <= set(person.name.casefold().replace(",", " ").split())
            or typed in map(str.casefold, state.accounts_of(person.id))
        ),
    ]
    for is_meant in tests:
        if found := sorted(filter(is_meant, state.people), key=lambda person: person.name):
            return [person for person in found if person.member] or found
    return []
