import io
import json
import struct
import zipfile

import pytest
from jsonschema import ValidationError

from bot.teams.package import app_package
from tests.support.schemas import check_card, check_manifest
from tests.support.tools import ROOT

APP_ID = "6f1c2a9e-3b7d-4e58-9a40-c5d2e8b71f03"
URL = "https://gpus.lab.example"


def unpacked(app_id=APP_ID, url=URL):
    with zipfile.ZipFile(io.BytesIO(app_package(app_id, url))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def manifest(app_id=APP_ID, url=URL):
    return json.loads(unpacked(app_id, url)["manifest.json"])


def test_the_template_is_itself_a_valid_manifest():
    template = json.loads((ROOT / "manifest/manifest.json").read_bytes())
    check_manifest(template)
    assert template["manifestVersion"] == "1.29"


def test_the_package_holds_the_manifest_and_icons_of_the_required_sizes():
    files = unpacked()
    assert set(files) == {"manifest.json", "color.png", "outline.png"}
    # Width, height, bit depth and colour type, where 6 has transparency.
    assert struct.unpack(">4sIIBB", files["color.png"][12:26]) == (b"IHDR", 192, 192, 8, 2)
    assert struct.unpack(">4sIIBB", files["outline.png"][12:26]) == (b"IHDR", 32, 32, 8, 6)


def test_no_placeholder_is_left():
    built = manifest(f" {APP_ID.upper()}\n")
    assert built["id"] == built["bots"][0]["botId"] == built["webApplicationInfo"]["id"] == APP_ID
    assert "00000000" not in json.dumps(built)
    assert "gpudibs.example" not in json.dumps(built)


def test_commands_can_arrive_by_slash_menu_mention_plain_post_and_dm():
    built = manifest()
    (bot,) = built["bots"]
    assert bot["scopes"] == ["team", "personal"]
    assert bot["supportsTargetedMessages"]
    assert [(menu["scopes"], menu["triggers"]) for menu in bot["commandLists"]] == [
        (["team"], ["slash", "mention"]),
        (["personal"], ["mention"]),
    ]
    assert built["authorization"]["permissions"]["resourceSpecific"] == [
        {"name": "ChannelMessage.Read.Group", "type": "Application"}
    ]
    assert built["webApplicationInfo"]["resource"]


def test_channel_features_are_declared_since_upload_needs_them_though_the_schema_does_not():
    assert manifest()["supportsChannelFeatures"] == "tier1"


@pytest.mark.parametrize(
    ("url", "site"),
    [
        (URL, f"{URL}/"),
        (f"{URL}/", f"{URL}/"),
        (f"{URL}/api/messages", f"{URL}/"),
        (f" {URL.upper()}/api/messages/\n", f"{URL}/"),
        (f"{URL}:8443/dibs/api/messages", f"{URL}:8443/dibs"),
    ],
)
def test_a_pasted_url_gives_a_valid_manifest(url, site):
    built = manifest(url=url)
    assert built["developer"]["websiteUrl"] == site
    assert built["validDomains"] == ["gpus.lab.example"]
    check_manifest(built)


@pytest.mark.parametrize("app_id", ["", "gpudibs", APP_ID[:-1], APP_ID.replace("-", ""), f"28:{APP_ID}"])
def test_an_id_that_is_no_guid_is_refused(app_id):
    with pytest.raises(ValueError, match="must be a GUID"):
        app_package(app_id, URL)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "https://"),
        ("gpus.lab.example", "https://"),
        ("http://gpus.lab.example", "https://"),
        ("https://", "malformed"),
        ("https:///api/messages", "malformed"),
        ("https://gpus lab.example", "malformed"),
        (f"{URL}:port", "malformed"),
        ("https://admin:hunter2@gpus.lab.example", "password"),
        (f"{URL}/?key=1", "query"),
        (f"{URL}/{'x' * 2040}", "longer"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause(url, cause):
    with pytest.raises(ValueError, match=cause):
        app_package(APP_ID, url)


def test_the_manifest_schema_catches_an_unknown_key():
    with pytest.raises(ValidationError, match="packageName"):
        check_manifest(manifest() | {"packageName": "gpudibs"})


def test_the_card_schema_allows_the_teams_extension_and_catches_a_misspelt_key():
    card = {"type": "AdaptiveCard", "version": "1.5", "msteams": {"width": "Full"}}
    check_card(card | {"body": [{"type": "TextBlock", "text": "hello", "wrap": True}]})
    with pytest.raises(ValidationError):
        check_card(card | {"body": [{"type": "TextBlock", "text": "hello", "warp": True}]})
