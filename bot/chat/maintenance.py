"""The admins' command to take GPUs out of service."""

from bot.chat.call import Answer, Call, Inquiry


def maintenance(call: Call) -> Answer | Inquiry:
    raise NotImplementedError
