import pytest

from bot.cli.sandbox import OLVI_ZONE
from bot.core.model import Person
from bot.core.people import set_roster
from bot.core.policy import Policy
from bot.core.state import State, Turn
from tests.support.lab import moment

ALICE = Person("a", "Alice", "29:a", "Alice@Lab.Example")


def links(people, accounts=None):
    policy = Policy(OLVI_ZONE, email_domains=frozenset(["lab.example", "cs.example"]), accounts=accounts or {})
    turn = Turn(policy, State.empty(), moment("09:00"))
    set_roster(turn, [ALICE])
    set_roster(turn, people)
    return {link.account: link.person for link in turn.state.links}


@pytest.mark.parametrize(
    ("people", "expected"),
    [
        ([ALICE], {"alice": "a"}),
        ([], {}),
        ([ALICE, Person("b", "Other Alice", "29:b", "alice@cs.example")], {}),
        ([ALICE, Person("b", "Other Alice", "29:b", "alice@elsewhere.example")], {"alice": "a"}),
        ([Person("g", "Guest", "29:g", "guest@lab.example", guest=True)], {}),
        ([Person("n", "alice", "29:n", None)], {}),
    ],
    ids=["by sign-in", "left the team", "two match", "unlisted domain", "guest", "never by display name"],
)
def test_accounts_are_linked_by_sign_in_name(people, expected):
    assert links(people) == expected


def test_an_admins_link_outranks_the_sign_in_name():
    bob = Person("b", "Bob", "29:b", "bob@elsewhere.example")
    assert links([ALICE, bob], {"alice": "b", "bobby": "bob@elsewhere.example"}) == {"alice": "b", "bobby": "b"}
    assert links([ALICE], {"alice": "someone who left"}) == {}
