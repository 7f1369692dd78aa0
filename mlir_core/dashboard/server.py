"""Who can reach this server, and the rules that follow from that."""

from __future__ import annotations

import ipaddress
import os
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from streamlit import config

from mlir_core.data import limits

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "::1"]  # as in .streamlit/config.toml


def is_loopback(address: str | None) -> bool:
    """With no address, Streamlit listens on every interface."""
    with suppress(ValueError):
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    return False


def apply_rules() -> None:
    """Beyond loopback, the classroom's rules hold. On loopback, a page of another site cannot connect by its name."""
    address = config.get_option("server.address")
    allowed = list(config.get_option("server.allowedHosts"))
    if not is_loopback(address):
        os.environ["MLIR_CLASSROOM"] = "1"  # the workers inherit it
    if limits.classroom():
        _set("server.maxUploadSize", min(config.get_option("server.maxUploadSize"), limits.CLASSROOM_UPLOAD_MB))
        _set("client.showErrorDetails", "none")
        if allowed == LOOPBACK_HOSTS:  # visitors come by this computer's own name
            _set("server.allowedHosts", [])
    elif allowed in ([], LOOPBACK_HOSTS):
        hosts = list(dict.fromkeys([*LOOPBACK_HOSTS, address]))
        if urlsplit(f"//{st.context.headers.get('Host', address)}").hostname not in (*hosts, None):
            st.stop()  # this connection was made before any list was set
        _set("server.allowedHosts", hosts)


def _set(option: str, value: Any) -> None:
    if config.get_option(option) != value:
        config.set_option(option, value)
