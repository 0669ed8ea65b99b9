"""Builds the zip that a lab uploads to Teams."""

import io
import json
import re
import zipfile
from importlib.resources import files

from pydantic import HttpUrl, ValidationError

from bot.teams.settings import GUID

LONGEST_URL = 2048


def app_package(app_id: str, url: str) -> bytes:
    """The app for the bot registered as `app_id` and served at `url`."""
    app_id = read_app_id(app_id)
    site = read_site(url)
    data = files("manifest")
    manifest = json.loads(data.joinpath("manifest.json").read_bytes())
    manifest["id"] = manifest["bots"][0]["botId"] = app_id
    manifest["webApplicationInfo"] = {"id": app_id, "resource": f"api://{app_id}"}
    manifest["developer"] |= dict.fromkeys(("websiteUrl", "privacyUrl", "termsOfUseUrl"), str(site))
    manifest["validDomains"] = [site.host]

    package = io.BytesIO()
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
        for icon in manifest["icons"].values():
            archive.writestr(icon, data.joinpath(icon).read_bytes())
    return package.getvalue()


def read_app_id(app_id: str) -> str:
    guid = app_id.strip().lower()
    # Not quoted back: the usual mistake is to paste the client secret.
    if not re.fullmatch(GUID, guid):
        raise ValueError("the app id must be a GUID: the Application (client) ID of the bot's registration")
    return guid


def read_site(url: str) -> HttpUrl:
    if not url.strip().lower().startswith("https://"):
        raise ValueError("the URL must start with https://, the only way that Teams calls a bot")
    try:
        site = HttpUrl(url.strip().rstrip("/").removesuffix("/api/messages"))
    except ValidationError as error:
        raise ValueError(f"the URL is malformed: {error.errors()[0]['msg']}") from None
    if site.username or site.password or site.query or site.fragment:
        raise ValueError("the URL must hold no user name, password, query or fragment: everyone in the team can see it")
    if len(str(site)) > LONGEST_URL:
        raise ValueError(f"the URL is longer than the {LONGEST_URL} characters that Teams allows")
    return site
