"""Download one file over HTTP, within limits of size and time, and keep it."""

import hashlib
import ipaddress
import socket
import time
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib import request
from urllib.parse import quote, urlsplit

from stancekit.core.version import __version__
from stancekit.io import store

SECONDS = 20.0


class _OrdinaryAddresses(request.BaseHandler):
    """Runs for each redirect too. A cloud machine keeps its secrets at a link-local address."""

    def http_request(self, asked: request.Request) -> request.Request:
        found = socket.getaddrinfo(urlsplit(asked.full_url).hostname, None)
        addresses = (ipaddress.ip_address(entry[4][0]) for entry in found)
        if any((getattr(own, "ipv4_mapped", None) or own).is_link_local for own in addresses):
            raise ValueError("a link-local address")
        return asked

    https_request = http_request

    def ftp_request(self, asked: request.Request) -> Any:
        raise ValueError("no HTTP address")


def _download(url: str, most_bytes: int) -> bytes | str:
    deadline, data = time.monotonic() + SECONDS, bytearray()
    asked = request.Request(
        quote(url, "%/:=&?~#+!$,;'@()*[]"), headers={"User-Agent": f"stancekit/{__version__}"}
    )
    with request.build_opener(_OrdinaryAddresses).open(asked, timeout=SECONDS) as reply:
        while piece := reply.read1(1 << 16):
            data += piece
            if len(data) > most_bytes:
                return f"larger than {most_bytes // 10**6} MB"
            if time.monotonic() > deadline:
                raise TimeoutError
        if reply.length:
            raise HTTPException("cut short")
    return bytes(data)


def fetch(url: str, most_bytes: int) -> Path | str:
    """The file, or the reason why there is none."""
    path = store.home() / "images" / hashlib.sha256(url.encode()).hexdigest()
    if not path.exists():
        try:
            data = _download(url, most_bytes)
        except OSError, ValueError, HTTPException:
            return "a URL that could not be fetched"
        if isinstance(data, str):
            return data
        path.parent.mkdir(exist_ok=True)
        with store.atomic(path) as draft:
            draft.write_bytes(data)
    return path
