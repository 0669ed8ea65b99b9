"""A call from `dibs`. A node's token speaks only for linked accounts, and never for an admin."""

from dataclasses import replace
from functools import partial

from bot.chat import shell
from bot.chat.call import Answer, Ask
from bot.chat.commands import perform
from bot.chat.wording.refusals import too_fast
from bot.engine.engine import Act, Engine, Source
from gpudibs_agent.calls import Call


async def answer_call(engine: Engine, node: str, call: Call) -> Answer:
    link = engine.state.links.get(call.account)

    async def do(act: Act, *, is_limited: bool = False) -> Answer:
        ask = Ask(link.person if link else "", call.text, node=node)
        answer = await engine.ask(ask, Source(is_limited=is_limited), act)
        return answer or Answer("refused", too_fast(engine.policy.commands_per_minute))

    if call.action == "link":
        return await do(partial(shell.link, call.account))
    if link is None:
        return await do(partial(shell.not_linked, call.account))
    if call.action != "say" and engine.state.slurm_agents.get(node):
        from bot.chat.slurm import commands as slurm

        return await do(slurm.motd if call.action == "motd" else slurm.no_gpus_to_give)
    match call.action:
        case "say":
            return await do(perform, is_limited=True)
        case "motd":
            return await do(shell.motd)
        case "env":
            return await do(partial(shell.env, call.gpus))
        case "finish":
            return await do(partial(shell.finish, call.run, call.status))
        case "run" if not engine.state.runs.get(call.run):
            begun = await do(partial(shell.run, call.run, call.gpus, call.at_once, call.note), is_limited=True)
            if begun.kind == "refused":
                return replace(begun, view=replace(begun.view, buttons=()))  # they would book, but run nothing
    return await do(partial(shell.poll, call.run))
