"""An activity from Teams: checked, and reduced to what the bot uses. Fields and types that are new are ignored.

botbuilder's own deserialiser will not do for this: it drops `conversation.tenantId`, and its errors name no field.
"""

from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from bot.engine.mail import Place
from bot.teams.pacing import channel_of

_Id = Annotated[str, StringConstraints(min_length=1, max_length=1024)]
_T = TypeVar("_T")
_List = Annotated[list[_T], Field(fail_fast=True)]
_ZONE = TypeAdapter(ZoneInfo)


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Account(_Part):
    id: _Id
    name: str | None = None
    aad_object_id: _Id | None = None
    is_targeted: bool | None = None


class _Conversation(_Part):
    id: _Id
    conversation_type: str | None = None
    tenant_id: str | None = None


class _Named(_Part):
    id: str | None = None
    type: str | None = None


class _ChannelData(_Part):
    tenant: _Named | None = None
    team: _Named | None = None
    channel: _Named | None = None


class _Attachment(_Part):
    content_type: str | None = None
    content: Any = None


class Incoming(_Part):
    type: _Id
    service_url: _Id
    sender: Account = Field(alias="from")
    recipient: Account
    conversation: _Conversation
    id: _Id | None = None
    timestamp: datetime | None = None
    channel_id: str | None = None
    channel_data: _ChannelData | None = None
    text: str | None = None
    entities: _List[dict[str, Any]] | None = None
    attachments: _List[_Attachment] | None = None
    members_added: _List[Account] | None = None
    members_removed: _List[Account] | None = None
    local_timezone: str | None = None
    name: str | None = None
    action: str | None = None
    value: Any = None

    @property
    def person(self) -> str:
        return (self.sender.aad_object_id or self.sender.id).lower()

    @property
    def tenants(self) -> set[str]:
        named = (
            self.conversation.tenant_id,
            self.channel_data and self.channel_data.tenant and self.channel_data.tenant.id,
        )
        return {tenant.lower() for tenant in named if tenant}

    @property
    def team(self) -> str | None:
        return self.channel_data.team.id if self.channel_data and self.channel_data.team else None

    @property
    def channel(self) -> str:
        return channel_of(self.conversation.id)

    @property
    def is_personal(self) -> bool:
        return self.conversation.conversation_type == "personal"

    @property
    def is_targeted(self) -> bool:
        return bool(self.recipient.is_targeted)

    @property
    def outsiders_can_read(self) -> bool:
        return bool(self.channel_data and self.channel_data.channel and self.channel_data.channel.type == "shared")

    @property
    def zone(self) -> ZoneInfo | None:
        names = [self.local_timezone, *(info.get("timezone") for info in self.entities_of("clientInfo")[:4])]
        return next((zone for name in names if isinstance(name, str) and (zone := _zone_named(name[:64]))), None)

    def entities_of(self, kind: str) -> list[dict[str, Any]]:
        return [entity for entity in self.entities or () if entity.get("type") == kind]

    def place(self, *, privately: bool) -> Place:
        """Where to answer."""
        place = {"service_url": self.service_url, "conversation": self.conversation.id}
        return place | {"only_for": self.sender.id} if privately and not self.is_personal else place


@lru_cache(256)
def _zone_named(name: str) -> ZoneInfo | None:
    try:
        return _ZONE.validate_python(name)
    except (ValidationError, OSError):
        return None
