"""Adding nodes, and the tokens by which their agents are known."""

import hashlib
import secrets
from dataclasses import replace

from bot.chat.arguments import squashed
from bot.chat.grammar import is_plain_word
from bot.core.model import Node
from bot.core.state import State, Turn

MAX_NAME_CHARS = 63


class BadNodeName(Exception):
    pass


def issue_token(turn: Turn, name: str, *, replace_token: bool) -> str:
    name = name.strip().lower()
    if len(name) > MAX_NAME_CHARS or not is_plain_word(name):
        raise BadNodeName(
            f"{name[:MAX_NAME_CHARS]!r} cannot name a node. Start with a letter, use up to {MAX_NAME_CHARS} letters, "
            "digits, dots and dashes, and avoid words that commands use, such as days, times and R1."
        )
    node = next((node for node in turn.state.nodes if squashed(node.name) == squashed(name)), None)
    if node and not replace_token:
        raise BadNodeName(f"There is already a node called {node.name}. To give it a new token, add --replace-token.")
    node = node or Node(name, "", unknown_since=turn.now)
    token = f"{node.name}:{secrets.token_urlsafe(32)}"
    turn.state.nodes.put(replace(node, token_hash=_hashed(token)))
    return token


def node_with_token(state: State, token: str) -> str | None:
    node = state.nodes.get(token.partition(":")[0]) if token.isascii() else None
    return node.name if node and secrets.compare_digest(node.token_hash, _hashed(token)) else None


def _hashed(token: str) -> str:
    # Tokens are 256 random bits, so a fast hash is enough.
    return hashlib.sha256(token.encode()).hexdigest()
