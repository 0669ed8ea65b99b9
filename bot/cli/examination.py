"""The checks of `gpudibs doctor` that need the state or the secret, and so run in the server if there is one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from bot.cli.admin import Host, ListNodes, Operation, Standing
from bot.cli.settings import SECRET_VARIABLE, Settings
from bot.core.audit import Search
from bot.core.clock import DAY, MINUTE
from bot.core.model import UNLINKED
from bot.core.state import Turn
from bot.engine.findings import Finding, doubtful, failed, fine, listed, skipped
from bot.engine.health import STUCK_AFTER, Ailment
from bot.teams.checks import check_teams, unchecked
from bot.teams.roster import SERVICE_URL

NOT_RUNNING = failed("server", "not running", "Start its service, or run: gpudibs serve")

_FOR_AILMENT = {
    Ailment.LATE: "Restart the server. Its log may say what stopped it.",
    Ailment.HUNG: "Check the disk that holds the database, which must be a local one. Then restart the server.",
    Ailment.UNSAVED: "Check that the database's disk has room and can be written to. The server's log has the error.",
    Ailment.FAILING: "This is a fault in gpudibs. Please report the traceback in the server's log.",
}
_FOR_NODE = {
    "never reported": "Install the agent there. If it is installed, run on the node: gpudibs-agent doctor",
    "silent": "Run on the node: gpudibs-agent doctor. Or: /maintenance NODE retire, and gpudibs node revoke NODE",
    "unreadable": "Check the driver with nvidia-smi, then run on the node: gpudibs-agent doctor",
}


@dataclass(frozen=True)
class Examined:
    findings: list[Finding]
    instance: str | None  # the server's, if it was one that looked
    settings_digest: str


class Examine(Operation[Examined]):
    access = "read"

    async def run(self, host: Host) -> Examined:
        engine = host.engine
        server, teams = await asyncio.gather(
            _server(host),
            of_teams(host.settings, host.secret, engine.recall(SERVICE_URL), in_server=host.health is not None),
        )
        findings = [
            *server,
            *teams,
            *_endpoint(host),
            *_nodes(host, [n for n in await ListNodes().run(host) if n.name not in host.settings.policy.slurm]),
            *_slurm(host),
            _accounts(host),
            *_waiting(host),
            await _given_up(host),
        ]
        return Examined(findings, host.health.instance if host.health else None, host.settings.digest)


async def _server(host: Host) -> list[Finding]:
    if host.health is None:
        return [NOT_RUNNING]
    ailments = [ailment for ailment in await host.health.ailments() if ailment in _FOR_AILMENT]
    found = [failed("server", f"running, but {ailment}", _FOR_AILMENT[ailment]) for ailment in ailments]
    if host.engine.state.lab.paused:
        found.append(doubtful("server", "running, but paused: nobody hears of breaches", "In chat: /resume"))
    return found or [fine("server", "running")]


async def of_teams(
    settings: Settings, secret: str | None, service_url: str | None, *, in_server: bool
) -> list[Finding]:
    teams = settings.server.teams
    if teams is None:
        fix = "Register the bot and add that table, as the install guide shows. Then restart the server."
        return [failed("credentials", "the settings have no [teams] table, so nobody can use the bot", fix)]
    found = await check_teams(teams, secret, service_url or teams.service_url, settings.policy.admins)
    if secret:
        return found
    if in_server:
        fix = "Put the bot's client secret in that variable of the server's environment, and restart it."
        lack = failed("credentials", f"the server was started without {SECRET_VARIABLE}", fix)
    else:
        lack = skipped("credentials", f"needs the server to be running, or {SECRET_VARIABLE} in this shell")
    return [lack, *unchecked("needs the credentials"), *found]


def _endpoint(host: Host) -> Iterator[Finding]:
    if host.engine.recall(SERVICE_URL):
        yield fine("endpoint", "the team's activities have reached the bot")
    elif host.settings.server.teams:
        endpoint = f"{host.settings.policy.url or 'https://YOUR-ADDRESS'}/api/messages"
        fix = f"Mention the bot in the team. If it is silent, set its endpoint in the Developer Portal to {endpoint}"
        yield doubtful("endpoint", "nothing from the team has reached the bot yet", fix)


def _nodes(host: Host, standings: list[Standing]) -> Iterator[Finding]:
    if not (standings or host.settings.policy.slurm):
        yield failed("nodes", "there are none", "Add one with: gpudibs node add NAME")
    now = host.engine.clock()
    serviced = {m.node for m in host.engine.state.maintenance if not m.gpus and m.start <= now < m.end}
    groups = defaultdict(list)
    for node in standings:
        groups["in maintenance" if node.name in serviced and node.state in _FOR_NODE else node.state].append(node)
    for state, nodes in groups.items():
        names = listed([node.name for node in nodes])
        if state == "reporting":
            yield fine("nodes", f"reporting: {names}")
        elif state in _FOR_NODE:
            yield failed("nodes", listed([f"{node.name} {node}" for node in nodes], "; "), _FOR_NODE[state])
        else:
            yield skipped("nodes", f"{nodes[0] if state == 'unknown' else state}: {names}")
    if strangers := sorted(host.settings.policy.nodes.keys() - {node.name for node in standings}):
        text = f"the settings have rules for nodes that were never added: {listed(strangers)}"
        yield doubtful("nodes", text, "Correct the name in [nodes.NAME], or run: gpudibs node add NAME")


def _slurm(host: Host) -> Iterator[Finding]:
    engine = host.engine
    if engine.policy.slurm:
        from bot.engine.slurm_checks import check_slurm

        turn = Turn(engine.policy, engine.state, engine.clock())
        yield from check_slurm(turn, engine.estimates, in_server=host.health is not None)


def _accounts(host: Host) -> Finding:
    if host.health is None:
        return skipped("accounts", "needs the server to be running")
    state = host.engine.state
    holding = {h.account for node in state.nodes if node.known for h in node.holdings if h.left_at is None}
    unlinked = sorted(name for name in holding if name and _is_unlinked(host, name))
    if not unlinked:
        return fine("accounts", "no unlinked account holds a GPU")
    fix = (
        f"Its owner sends the bot /link. Or an admin sends /assign {unlinked[0]} @person, "
        f"or for a service, /exempt {unlinked[0]}"
    )
    return failed("accounts", f"holding GPUs, but linked to nobody: {listed(unlinked)}", fix)


def _is_unlinked(host: Host, account: str) -> bool:
    turn = Turn(host.engine.policy, host.engine.state, host.engine.clock())
    return not (turn.state.links.get(account) or turn.is_exempt(account))


def _is_mended(host: Host, reader: str) -> bool:
    return reader.startswith(UNLINKED) and not _is_unlinked(host, reader.removeprefix(UNLINKED))


def _waiting(host: Host) -> Iterator[Finding]:
    waiting = sum(message.is_waiting for message in host.engine.mail.messages)
    stalled = host.health.standstill if host.health else timedelta()
    if stalled < MINUTE:
        yield fine("outbox", f"{waiting} waiting")
    else:
        fix = "Mend any failure above. If there is none, the server's log says what Teams answers. Nothing is lost yet."
        verdict = failed if stalled > STUCK_AFTER else doubtful
        yield verdict("outbox", f"{waiting} waiting, and stalled for {stalled // MINUTE} min", fix)


async def _given_up(host: Host) -> Finding:
    now, people = host.engine.clock(), host.engine.state.people
    entries = await host.engine.history.entries(Search(kinds=("undelivered",), since=now - 7 * DAY))
    if not entries:
        return fine("deliveries", "none given up on in the last 7 days")
    causes: dict[str, str] = {}
    for entry in entries:
        person = people.get(entry.about or "")
        reader = person.name if person else (entry.about or "").replace(UNLINKED, "the account ")
        causes.setdefault(reader, entry.text.partition("\n")[0])
    readers = listed([f"{reader} ({cause})" for reader, cause in causes.items()], "; ")
    fix = (
        "A person needs to unblock or add the app in Teams, an account needs linking, and the channel needs the app "
        "in its team. /why @person shows what was missed."
    )
    recent = (entry for entry in entries if entry.at > now - DAY)
    verdict = doubtful if all(_is_mended(host, entry.about or "") for entry in recent) else failed
    return verdict("deliveries", f"{len(entries)} given up on in the last 7 days, to: {readers}", fix)
