"""The admins' commands on accounts, and on what the bot has done."""

from bot.chat.call import Answer, Call, Inquiry


def assign(call: Call) -> Answer | Inquiry:
    raise NotImplementedError


def exempt(call: Call) -> Answer | Inquiry:
    raise NotImplementedError


def why(call: Call) -> Answer | Inquiry:
    raise NotImplementedError


def audit(call: Call) -> Answer | Inquiry:
    raise NotImplementedError
