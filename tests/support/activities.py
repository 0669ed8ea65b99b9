"""A team's people, and the activities that Teams sends when they do things."""

import base64
import copy
import hashlib
import html
import itertools
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

BOT_NAME = "gpudibs"


@dataclass(frozen=True)
class FakeMember:
    id: str
    entra_id: str
    name: str
    sign_in: str
    guest: bool
    dm_id: str


def _objects_in(value):
    """Every JSON object in a value, at any depth, in reading order."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _objects_in(item)


def _opaque(seed):
    return base64.urlsafe_b64encode(hashlib.sha512(seed.encode()).digest()).decode().rstrip("=")


def _account(member):
    return {"id": member.id, "aadObjectId": member.entra_id}


def _button(posted, kind, title):
    buttons = [item for item in _objects_in(posted.card) if item.get("type") == kind]
    for button in buttons:
        if button.get("title") == title:
            return copy.deepcopy(button)
    raise AssertionError(f"no {kind} titled {title!r} among {[button.get('title') for button in buttons]}")


def sent(activity, **ago):
    return activity | {"timestamp": (datetime.now(UTC) - timedelta(**ago)).isoformat()}


class Team:
    app_id = "6f1c2a9e-3b7d-4e58-9a40-c5d2e8b71f03"
    bot_id = f"28:{app_id}"
    tenant_id = "b84e0d17-52ac-4f69-8c3e-7a19f6d04b25"
    team_id = "19:5d0c7e41a9b34f2c8e6a1b7d3f90c2e4@thread.tacv2"
    channel_id = "19:c3a81f60e27d4b959d14f0b6a8e7523c@thread.tacv2"

    def __init__(self):
        self.service_url = None
        self.members = {}
        # Teams numbers a message with its time in milliseconds.
        self._ids = itertools.count(1_800_000_000_000)

    def new_id(self):
        return str(next(self._ids))

    def add_member(self, name, guest=False, sign_in=None):
        user = name.lower().replace(" ", ".")
        member = FakeMember(
            id=f"29:1{_opaque(f'user {name}')}",
            entra_id=str(uuid.uuid5(uuid.UUID(self.tenant_id), name)),
            name=name,
            sign_in=sign_in or f"{user}@lab.example",
            guest=guest,
            dm_id=f"a:1{_opaque(f'chat {name}')}",
        )
        self.members[member.id] = member
        return member

    def remove_member(self, member):
        del self.members[member.id]

    def roster_entry(self, member):
        return _account(member) | {
            "name": member.name,
            "userPrincipalName": member.sign_in,
            "tenantId": self.tenant_id,
            "userRole": "guest" if member.guest else "user",
        }

    def post(self, member, text):
        """A channel post with no mention, which starts a thread."""
        message_id = self.new_id()
        return self._message(member, f"{self.channel_id};messageid={message_id}", text) | {"id": message_id}

    def mention(self, member, text):
        tag = f"<at>{BOT_NAME}</at>"
        activity = self.post(member, f"{tag} {text}\n")
        activity["entities"].insert(0, {"type": "mention", "text": tag, "mentioned": dict(activity["recipient"])})
        span = f'<span itemtype="http://schema.skype.com/Mention" itemscope="" itemid="0">{BOT_NAME}</span>'
        activity["attachments"][0]["content"] = f"<p>{span}&nbsp;{html.escape(text)}</p>"
        return activity

    def slash(self, member, text):
        """A command from the slash menu, which only its sender sees."""
        activity = self.post(member, text)
        activity["recipient"]["isTargeted"] = True
        return activity

    def dm(self, member, text):
        return self._message(member, member.dm_id, text)

    def edit(self, activity, text):
        """An edit keeps the message's id, and any mention that it opened with."""
        edited = copy.deepcopy(activity) | {"type": "messageUpdate"}
        tags = [entity["text"] for entity in edited["entities"] if entity["type"] == "mention"]
        edited["text"] = " ".join([*(tag for tag in tags if tag not in text), text])
        edited["channelData"]["eventType"] = "editMessage"
        edited.pop("attachments", None)
        return edited

    def click(self, member, posted, title):
        button = _button(posted, "Action.Execute", title)
        action = {key: button[key] for key in ("type", "id", "title", "verb", "data") if key in button}
        value = {"action": action, "trigger": "manual"}
        return self._card_answer("invoke", member, posted, value) | {"name": "adaptiveCard/action"}

    def submit(self, member, posted, title):
        """The same click from a client too old for Action.Execute."""
        fallback = _button(posted, "Action.Execute", title)["fallback"]
        assert fallback["type"] == "Action.Submit"
        return self._card_answer("message", member, posted, fallback.get("data", {}))

    def installed(self, member, personal=False):
        conversation = member.dm_id if personal else self.channel_id
        installation = self._activity("installationUpdate", member, conversation) | {"action": "add"}
        arrival = self._activity("conversationUpdate", member, conversation) | {"membersAdded": [{"id": self.bot_id}]}
        installation["channelData"]["settings"] = {"selectedChannel": {"id": conversation}}
        if personal:
            arrival["membersAdded"].insert(0, _account(member))
        else:
            del arrival["channelData"]["channel"]
            arrival["channelData"] |= {
                "eventType": "teamMemberAdded",
                "settings": {"selectedChannel": {"id": conversation}},
            }
        return [installation, arrival]

    def joined(self, member):
        """Only the news: `add_member` changes the roster."""
        return self._roster_change(member, "membersAdded", "teamMemberAdded")

    def left(self, member):
        """Only the news: `remove_member` changes the roster."""
        return self._roster_change(member, "membersRemoved", "teamMemberRemoved")

    def _roster_change(self, member, field, event):
        activity = self._activity("conversationUpdate", member, self.team_id) | {field: [_account(member)]}
        del activity["channelData"]["channel"]
        activity["channelData"]["eventType"] = event
        return activity

    def _card_answer(self, kind, member, posted, value):
        conversation = posted.conversation
        if conversation.startswith("19:") and ";messageid=" not in conversation:
            conversation += f";messageid={posted.id}"
        return self._from_client(kind, member, conversation) | {"replyToId": posted.id, "value": value}

    def _message(self, member, conversation, text):
        return self._from_client("message", member, conversation) | {
            "id": self.new_id(),
            "text": text,
            "textFormat": "plain",
            "attachments": [{"contentType": "text/html", "content": f"<p>{html.escape(text)}</p>"}],
        }

    def _from_client(self, kind, member, conversation):
        """Names no time zone, which Teams does not always send; a test that needs one adds `localTimezone`."""
        activity = self._activity(kind, member, conversation)
        activity["from"]["name"] = member.name
        return activity | {
            "locale": "en-US",
            "entities": [{"type": "clientInfo", "locale": "en-US", "platform": "Web"}],
        }

    def _activity(self, kind, member, conversation):
        activity = {
            "type": kind,
            "id": f"f:{uuid.uuid4()}",
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "channelId": "msteams",
            "serviceUrl": self.service_url,
            "from": _account(member),
            "recipient": {"id": self.bot_id, "name": BOT_NAME},
            "conversation": {"id": conversation, "conversationType": "personal", "tenantId": self.tenant_id},
            "channelData": {"tenant": {"id": self.tenant_id}},
        }
        if conversation.startswith("19:"):
            activity["conversation"] |= {"conversationType": "channel", "isGroup": True}
            activity["channelData"] |= {"team": {"id": self.team_id}, "channel": {"id": conversation.partition(";")[0]}}
        return activity
