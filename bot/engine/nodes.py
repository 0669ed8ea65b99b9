"""Adding nodes, and the tokens by which their agents are known."""

import hashlib
import secrets
from dataclasses import replace

from bot.chat.arguments import squashed
from bot.chat.grammar import is_plain_word
from bot.core.liveness import is_revoked
from bot.core.node import Node
from bot.core.slurm.tracking import table_of
from bot.core.state import State, Turn, name_order
from bot.engine.desk import Desk
from bot.engine.findings import listed

MAX_NAME_CHARS = 63


class BadNodeName(Exception):
    pass


def add(desk: Desk, name: str, *, replace_token: bool) -> str:
    known = _named(desk.turn.state, name)
    token = _issue_token(desk.turn, name, replace_token=replace_token)
    name = token.partition(":")[0]
    if known:
        desk.auditor.log("token_rotated", f"{name} was given a new token", topic=name)
    else:
        desk.auditor.log("node_added", f"{name} was added", topic=name)
    return token


def rotate(desk: Desk, name: str) -> str:
    return add(desk, _existing(desk.turn.state, name).name, replace_token=True)


def revoke(desk: Desk, name: str) -> str:
    """The node is unknown at once, since what it last said is no longer trusted. Returns its name."""
    node = _existing(desk.turn.state, name)
    if not is_revoked(node):
        since = node.unknown_since or desk.turn.now
        revoked = replace(node, token_hash="", unknown_since=since, problem="its token was revoked")
        table_of(desk.turn, node.name).put(revoked)
        desk.auditor.log("token_revoked", f"The token of {node.name} was revoked", topic=node.name)
    return node.name


def _issue_token(turn: Turn, name: str, *, replace_token: bool) -> str:
    name = name.strip().lower()
    if len(name) > MAX_NAME_CHARS or not is_plain_word(name):
        raise BadNodeName(
            f"{name[:MAX_NAME_CHARS]!r} cannot name a node. Start with a letter, use up to {MAX_NAME_CHARS} letters, "
            "digits, dots and dashes, and avoid words that commands use, such as days, times and R1."
        )
    node = _named(turn.state, name)
    if node and not replace_token:
        raise BadNodeName(
            f"There is already a node called {node.name}. For a new token: gpudibs node rotate {node.name}"
        )
    reporter = next((cluster.login for cluster in turn.state.clusters if name in cluster.nodes), None)
    if reporter and not (node or turn.policy.is_slurms(name)):
        raise BadNodeName(
            f"Slurm schedules {name}, so it needs no token. To give it an agent too, set nodes in [slurm.{reporter}] "
            "so that it matches. To book it yourselves, set that so that it does not. Then restart the server."
        )
    node = node or Node(name, "", unknown_since=turn.now)
    token = f"{node.name}:{secrets.token_urlsafe(32)}"
    if is_revoked(node):  # its silence counts from now
        node = replace(node, problem=None, reported_down=False, unknown_since=turn.now)
    table_of(turn, node.name).put(replace(node, token_hash=_hashed(token)))
    return token


def node_with_token(state: State, token: str) -> str | None:
    name = token.partition(":")[0]
    node = state.nodes.get(name) or state.slurm_agents.get(name) if token.isascii() else None
    return node.name if node and secrets.compare_digest(node.token_hash, _hashed(token)) else None


def with_tokens(state: State) -> list[Node]:
    return sorted([*state.nodes, *state.slurm_agents], key=lambda node: name_order(node.name))


def _named(state: State, name: str) -> Node | None:
    wanted = squashed(name.strip().lower())
    return next((node for node in (*state.nodes, *state.slurm_agents) if squashed(node.name) == wanted), None)


def _existing(state: State, name: str) -> Node:
    if node := _named(state, name):
        return node
    names = listed([node.name for node in with_tokens(state)]) or "none yet"
    raise BadNodeName(f"There is no node called {name[:MAX_NAME_CHARS]!r}. The nodes are: {names}.")


def _hashed(token: str) -> str:
    # Tokens are 256 random bits, so a fast hash is enough.
    return hashlib.sha256(token.encode()).hexdigest()
