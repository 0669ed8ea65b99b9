"""The `[teams]` table of the settings file."""

from ipaddress import ip_address
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _private_in_transit(url: str) -> str:
    if not url.startswith("https://") and not (url.startswith("http://") and is_loopback(url)):
        raise ValueError("must start with https://")
    return url


def _site(url: str) -> str:
    # People paste the endpoint that they gave Teams.
    site = urlsplit(_private_in_transit(url.strip().rstrip("/").removesuffix("/api/messages")))
    if not site.hostname or "@" in site.netloc or site.query or site.fragment or len(site.geturl().split()) > 1:
        raise ValueError("must be a plain address, such as https://gpudibs.example.edu")
    return site.geturl()


def _conversation_id(text: str) -> str:
    # People copy these from a Teams link, where they are percent-encoded.
    plain = unquote(text.strip())
    if not plain.startswith("19:") or "@" not in plain or "/" in plain:
        raise ValueError("must look like 19:...@thread.tacv2, as in the link to the team or channel")
    return plain


GUID = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
Guid = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=GUID)]
ConversationId = Annotated[str, AfterValidator(_conversation_id)]
SafeUrl = Annotated[str, AfterValidator(_private_in_transit)]
PublicUrl = Annotated[str, AfterValidator(_site)]


class TeamsSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    app_id: Guid
    tenant_id: Guid
    team_id: ConversationId
    channel_id: ConversationId | None = None
    service_url: SafeUrl = "https://smba.trafficmanager.net/teams/"
    openid_url: SafeUrl = "https://login.botframework.com/v1/.well-known/openidconfiguration"
    login_url: SafeUrl = "https://login.microsoftonline.com"
