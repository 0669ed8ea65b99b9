"""An activity from Teams: checked, and reduced to what the bot uses."""

from functools import lru_cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from botbuilder.schema import Activity
from msrest.exceptions import DeserializationError
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from bot.engine.mail import Place

_Id = Annotated[str, StringConstraints(min_length=1, max_length=1024)]
_ZONE = TypeAdapter(ZoneInfo)


class BadActivity(Exception):
    pass


class _Part(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Account(_Part):
    id: _Id
    name: str | None = None
    aad_object_id: _Id | None = None
    additional_properties: dict[str, Any] = {}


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


class _Entity(_Part):
    type: str | None = None
    additional_properties: dict[str, Any] = {}


class _Attachment(_Part):
    content_type: str | None = None
    content: Any = None


class Incoming(_Part):
    type: _Id
    id: _Id | None
    channel_id: str | None
    service_url: _Id
    sender: Account = Field(validation_alias="from_property")
    recipient: Account
    conversation: _Conversation
    channel_data: _ChannelData | None
    text: str | None
    entities: list[_Entity] | None
    attachments: list[_Attachment] | None
    members_added: list[Account] | None
    members_removed: list[Account] | None
    local_timezone: str | None
    name: str | None
    action: str | None
    value: Any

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
        """The conversation, without the thread."""
        return self.conversation.id.partition(";")[0]

    @property
    def is_personal(self) -> bool:
        return self.conversation.conversation_type == "personal"

    @property
    def is_targeted(self) -> bool:
        return bool(self.recipient.additional_properties.get("isTargeted"))

    @property
    def outsiders_can_read(self) -> bool:
        return bool(self.channel_data and self.channel_data.channel and self.channel_data.channel.type == "shared")

    @property
    def zone(self) -> ZoneInfo | None:
        names = [self.local_timezone, *(info.get("timezone") for info in self.entities_of("clientInfo"))]
        return next((zone for name in names if isinstance(name, str) and (zone := _zone_named(name))), None)

    def entities_of(self, kind: str) -> list[dict[str, Any]]:
        return [entity.additional_properties for entity in self.entities or () if entity.type == kind]

    def place(self, *, privately: bool) -> Place:
        """Where to answer."""
        place = {"service_url": self.service_url, "conversation": self.conversation.id}
        return place | {"only_for": self.sender.id} if privately and not self.is_personal else place


def read_activity(body: bytes) -> tuple[Activity, Incoming]:
    try:
        values = from_json(body)
        if not isinstance(values, dict):
            raise ValueError("it must be a JSON object")
        activity = Activity.deserialize(values)
        return activity, Incoming.model_validate(activity)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(to_camel(str(part).removesuffix("_property")) for part in fault["loc"])
        raise BadActivity(f"{field}: {'is missing' if fault['input'] is None else fault['msg']}") from None
    except (ValueError, TypeError, AttributeError, DeserializationError) as error:
        raise BadActivity(str(error)[:200]) from None


@lru_cache(256)
def _zone_named(name: str) -> ZoneInfo | None:
    try:
        return _ZONE.validate_python(name)
    except (ValidationError, OSError):
        return None
