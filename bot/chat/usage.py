"""The commands that sum up the past."""

from bot.chat.call import Answer, Call, Inquiry


def usage(call: Call) -> Answer | Inquiry:
    raise NotImplementedError


def digest(call: Call) -> Answer | Inquiry:
    raise NotImplementedError
