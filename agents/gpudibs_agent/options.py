"""The command line. No error here repeats a value that might be a secret."""

from __future__ import annotations

import argparse
import ipaddress
import math
import re
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from gpudibs_agent.drives import Disk
from gpudibs_agent.homes import DEFAULT_HOMES_FILE
from gpudibs_agent.local import DEFAULT_SOCKET, SOCKET_VARIABLE
from gpudibs_agent.report import HEARTBEAT_SECONDS, MAX_DRIVES, MAX_TEXT

SCAN_COMMAND = "scan-homes"
DOCTOR_COMMAND = "doctor"
SLURM_COMMAND = "slurm"
_SHORTEST_INTERVAL = 0.01
_SLURM_INTERVALS = 1, 600
_MAX_TOKEN_LENGTH = 1024
_MAX_CA_BYTES = 1024 * 1024
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]*-----END CERTIFICATE-----")
_VISIBLE_ASCII = re.compile(r"[!-~]+")


class _BadOption(Exception):
    pass


@dataclass(frozen=True)
class Destination:
    url: SplitResult
    token: str = field(repr=False)
    authority: str | bytes | None = None  # from --ca-file


@dataclass(frozen=True)
class Options:
    interval_s: float
    destination: Destination | None  # None with --once
    containers: Path | None  # the admin's mapping from containers to accounts
    socket: Path
    disks: tuple[Disk, ...]
    homes_file: Path
    unusable: str | None = None  # for the doctor, which goes on without a destination: why there is none


@dataclass(frozen=True)
class ScanOptions:
    folders: list[Path]
    homes_file: Path


@dataclass(frozen=True)
class SlurmOptions:
    interval_s: float
    destination: Destination | None  # None with --once
    socket: Path


def parse(argv: Sequence[str], environ: Mapping[str, str], *, for_doctor: bool = False) -> Options:
    parser = argparse.ArgumentParser(
        prog=f"gpudibs-agent {DOCTOR_COMMAND}" if for_doctor else "gpudibs-agent",
        description="Checks what the agent needs. Run it under the agent's account, with the agent's options."
        if for_doctor
        else "Tells a gpudibs bot who is on this node's GPUs.",
        epilog="The node's token comes from --token-file, or else from GPUDIBS_TOKEN. "
        f"See also `gpudibs-agent {DOCTOR_COMMAND} --help`, `gpudibs-agent {SCAN_COMMAND} --help` and "
        f"`gpudibs-agent {SLURM_COMMAND} --help`.",
        allow_abbrev=False,  # or `--token SECRET` would be read as a file name, and repeated in the error
    )
    _add_link_to_bot(parser, environ)
    parser.add_argument("--interval", type=_interval, default=1, metavar="SECONDS", help="between samples (default: 1)")
    parser.add_argument("--containers", type=Path, metavar="FILE", help="names the owners of rootful containers")
    for option, whose in (("--disk", "of this node's own"), ("--shared-disk", "that all nodes mount")):
        parser.add_argument(
            option, type=_drive, action="append", default=[], metavar="PATH", help=f"a drive {whose}; repeatable"
        )
    _add_homes_file(parser)
    given, extra = parser.parse_known_args(argv)
    try:
        if extra:
            raise _BadOption(_complaint_about(extra[0]))
        disks = _disks(given.disk, given.shared_disk)
    except _BadOption as mistake:
        parser.error(str(mistake))
    destination = unusable = None
    try:
        if for_doctor or not given.once:
            destination = _destination(given, environ)
    except _BadOption as mistake:
        if not for_doctor:
            parser.error(str(mistake))
        unusable = str(mistake)
    return Options(given.interval, destination, given.containers, given.socket, disks, given.homes_file, unusable)


def parse_scan(argv: Sequence[str]) -> ScanOptions:
    parser = argparse.ArgumentParser(
        prog=f"gpudibs-agent {SCAN_COMMAND}", description="Totals each home directory, for the agent to report."
    )
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="holds the homes, such as /home")
    _add_homes_file(parser)
    given = parser.parse_args(argv)
    return ScanOptions(given.folders, given.homes_file)


def parse_slurm(argv: Sequence[str], environ: Mapping[str, str]) -> SlurmOptions:
    parser = argparse.ArgumentParser(
        prog=f"gpudibs-agent {SLURM_COMMAND}",
        description="On a login node, tells a gpudibs bot which GPUs Slurm has allocated, and to whom.",
        epilog="The node's token comes from --token-file, or else from GPUDIBS_TOKEN.",
        allow_abbrev=False,
    )
    _add_link_to_bot(parser, environ)
    parser.add_argument(
        "--interval",
        type=lambda text: _interval(text, *_SLURM_INTERVALS),
        default=30,
        metavar="SECONDS",
        help="between readings (default: 30)",
    )
    given, extra = parser.parse_known_args(argv)
    try:
        if extra:
            raise _BadOption(_complaint_about(extra[0]))
        return SlurmOptions(given.interval, None if given.once else _destination(given, environ), given.socket)
    except _BadOption as mistake:
        parser.error(str(mistake))


def _add_link_to_bot(parser: argparse.ArgumentParser, environ: Mapping[str, str]) -> None:
    parser.add_argument("--url", default=environ.get("GPUDIBS_URL"), help="the bot's address (default: GPUDIBS_URL)")
    parser.add_argument("--token-file", type=Path, metavar="FILE", help="a file that holds this node's token")
    parser.add_argument(
        "--ca-file",
        type=Path,
        default=environ.get("GPUDIBS_CA_FILE") or None,
        metavar="FILE",
        help="a private authority's certificate, to trust in place of the system's (default: GPUDIBS_CA_FILE)",
    )
    parser.add_argument(
        "--socket",
        type=Path,
        default=environ.get(SOCKET_VARIABLE) or DEFAULT_SOCKET,
        metavar="PATH",
        help=f"where `dibs` reaches the agent (default: {SOCKET_VARIABLE}, or {DEFAULT_SOCKET})",
    )
    parser.add_argument("--once", action="store_true", help="print one report as JSON and send nothing")


def _destination(given: argparse.Namespace, environ: Mapping[str, str]) -> Destination:
    return Destination(_url(given.url), _token(given.token_file, environ), _authority(given.ca_file))


def _add_homes_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--homes-file",
        type=Path,
        default=DEFAULT_HOMES_FILE,
        metavar="FILE",
        help=f"where {SCAN_COMMAND} keeps its totals (default: %(default)s)",
    )


def _drive(text: str) -> Path:
    if not (text.startswith("/") and text.isprintable() and len(text) <= MAX_TEXT):
        raise argparse.ArgumentTypeError(f"must be an absolute path of at most {MAX_TEXT} printable characters")
    return Path(text)


def _disks(own: list[Path], shared: list[Path]) -> tuple[Disk, ...]:
    paths = own + shared
    if len(paths) > MAX_DRIVES:
        raise _BadOption(f"at most {MAX_DRIVES} drives can be reported")
    for path in paths:
        if paths.count(path) > 1:
            raise _BadOption(f"the drive {path} is given twice")
    return tuple(Disk(path, path in shared) for path in paths)


def _complaint_about(argument: str) -> str:
    name = argument.partition("=")[0]
    if name == "--token":
        return "the token is never an argument, where other users could see it: use --token-file or GPUDIBS_TOKEN"
    return (
        f"unknown option {name}" if name.startswith("--") else "unexpected argument: only the options above are taken"
    )


def _interval(text: str, shortest: float = _SHORTEST_INTERVAL, longest: float = HEARTBEAT_SECONDS) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not shortest <= seconds <= longest:
        raise argparse.ArgumentTypeError(f"must be a number of seconds from {shortest} to {longest}")
    return seconds


def _url(given: str | None) -> SplitResult:
    text = (given or "").strip()
    if not text:
        raise _BadOption("no URL: give the bot's address with --url or GPUDIBS_URL")
    if not _VISIBLE_ASCII.fullmatch(text):
        raise _BadOption("the URL must be ASCII, without spaces")
    try:
        url = urlsplit(text)
        host, port = url.hostname or "", url.port
        host.encode("idna")  # as connecting will; it rejects empty and overlong labels
    except ValueError:
        raise _BadOption("the URL's host or port is malformed") from None
    if url.scheme not in ("http", "https") or not host or port == 0:
        raise _BadOption("the URL must look like https://HOST or https://HOST:PORT")
    if "@" in url.netloc or url.query or url.fragment:
        raise _BadOption("the URL must have no user name, password, query or fragment")
    if url.scheme == "http" and not _is_loopback(host):
        raise _BadOption(f"plain http would expose the token on its way to {host}: use https")
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _token(file: Path | None, environ: Mapping[str, str]) -> str:
    source = f"the token file {file}" if file else "GPUDIBS_TOKEN"
    text = _read_text(file) if file else environ.get("GPUDIBS_TOKEN")
    if text is None:
        raise _BadOption("no token: set GPUDIBS_TOKEN or give --token-file (`gpudibs node add NAME` issues one)")
    token = text.replace("\ufeff", "").strip()
    if not token:
        raise _BadOption(f"{source} is empty")
    if len(token) > _MAX_TOKEN_LENGTH or not _VISIBLE_ASCII.fullmatch(token):
        raise _BadOption(f"{source} must hold the token alone: one word of ASCII")
    return token


def _authority(file: Path | None) -> str | bytes | None:
    if file is None:
        return None
    try:
        with file.open("rb") as stream:
            content = stream.read(_MAX_CA_BYTES + 1)
        if len(content) > _MAX_CA_BYTES:
            raise _BadOption(f"the CA file {file} is larger than {_MAX_CA_BYTES} bytes")
        # Bundles have comments in any encoding between their certificates.
        authority = b"\n".join(_PEM.findall(content)).decode() or content
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=authority)
    except (ssl.SSLError, ValueError):
        raise _BadOption(f"the CA file {file} must hold a certificate, as PEM or DER") from None
    except OSError as failure:
        raise _BadOption(f"cannot read the CA file {file}: {failure.strerror}") from None
    return authority


def _read_text(file: Path) -> str:
    try:
        with file.open(encoding="utf-8") as stream:
            return stream.read(8 * _MAX_TOKEN_LENGTH)
    except OSError as failure:
        raise _BadOption(f"cannot read the token file {file}: {failure.strerror}") from None
    except UnicodeDecodeError:
        raise _BadOption(f"the token file {file} must be saved as UTF-8") from None
