"""Finds the API key, and decides which addresses may be shown the local one."""

import ipaddress
import os
import re
from contextlib import suppress
from pathlib import Path

import platformdirs


def key_path() -> Path:
    """The file in which `lookalike up` keeps this user's key."""
    return platformdirs.user_config_path("lookalike") / "key"


def default_key(target: str) -> str:
    if key := os.environ.get("LOOKALIKE_API_KEY"):
        return key
    if is_loopback(target):
        with suppress(OSError):
            return key_path().read_text()
    return ""


def is_loopback(target: str) -> bool:
    """Whether a gRPC target, such as HOST:PORT or ipv4:A:1,B:2, names this machine alone."""
    return all(map(is_loopback_address, re.sub(r"^(dns:///|ipv4:|ipv6:)", "", target).split(",")))


def is_loopback_address(address: str) -> bool:
    """The same for one HOST or HOST:PORT."""
    host = re.sub(r":\d+$", "", address).strip("[]")
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
