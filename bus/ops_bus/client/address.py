"""Where the bus is, and how to sign in. Secrets are split from the URL here, so no message can show them."""

import os
import re
import ssl
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from nats.aio.client import RawCredentials

from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.server.local import LocalServer


class _Server(NamedTuple):
    url: str
    secret: str  # What stood before the `@`.


def is_shared(config: Config) -> bool:
    """False if the bus is the local server, which the service must keep alive."""
    return bool(_servers(config))


def bus_url(home: Home, config: Config) -> str | None:
    """The servers, safe to show. None if the local server has never run."""
    if is_shared(config):
        return ",".join(server.url for server in _servers(config))
    endpoint = LocalServer(home).endpoint()
    return endpoint.url if endpoint else None


def sign_in(home: Home, config: Config) -> dict[str, Any]:
    """Credentials as nats-py takes them. Raises OSError or ValueError for a file that cannot be used."""
    if not is_shared(config):
        endpoint = LocalServer(home).endpoint()
        return {"token": endpoint and endpoint.token}
    given: dict[str, Any] = _in_urls(config) | _settings(config, "token", "user", "password", "creds")
    if creds := given.pop("creds", ""):
        given["user_credentials"] = _credentials(_file(home, "creds", creds))
    return {**given, "tls": _tls(home, config)}


def _servers(config: Config) -> list[_Server]:
    """Not `urlsplit`: it would take part of an unescaped password for the host, and show it."""
    servers = []
    for url in re.split(r",\s*(?=\w+://)", (config.bus.url or os.environ.get("NATS_URL", "")).strip()):
        scheme, rest = url.split("://", 1) if "://" in url else ("nats", url)
        secret, _, hosts = rest.rpartition("@")
        servers += [_Server(f"{scheme.lower()}://{host}", secret) for host in re.findall(r"[^,\s]+", hosts)]
    return servers


def _settings(config: Config, *names: str) -> dict[str, str]:
    """Those of these [bus] settings that are given. The environment overrides the file."""
    values = {name: os.environ.get(f"NATS_{name.upper()}") or getattr(config.bus, name) for name in names}
    return {name: value for name, value in values.items() if value}


def _in_urls(config: Config) -> dict[str, str]:
    secret = next((server.secret for server in _servers(config) if server.secret), "")
    user, has_password, password = map(unquote, secret.partition(":"))
    if has_password:
        return {"user": user, "password": password}
    return {"token": user} if user else {}


def _credentials(path: Path) -> RawCredentials:
    text = path.read_text(encoding="utf-8")
    # Without both, nats-py would spin for ever.
    if "BEGIN NATS USER JWT" not in text or "BEGIN USER NKEY SEED" not in text:
        raise ValueError(f"bus.creds: {path} does not hold a NATS user's JWT and seed")
    return RawCredentials(text)


def _tls(home: Home, config: Config) -> ssl.SSLContext | None:
    files = {name: _file(home, name, path) for name, path in _settings(config, "ca", "cert", "key").items()}
    if not files:
        return None
    context = ssl.create_default_context(cafile=files.get("ca"))
    if "cert" in files:
        context.load_cert_chain(files["cert"], files.get("key"), password="")  # Never prompt.
    return context


def _file(home: Home, setting: str, written: str) -> Path:
    path = home.config.parent / Path(written).expanduser()
    if not path.is_file():
        raise ValueError(f"bus.{setting}: there is no file {path}")
    return path
