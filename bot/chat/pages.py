"""The commands that give out private links."""

from bot.chat.call import Answer, Call, Inquiry


def dashboard(call: Call) -> Answer | Inquiry:
    raise NotImplementedError


def calendar(call: Call) -> Answer | Inquiry:
    raise NotImplementedError
