"""Each way of signing in, against a real server that demands it."""

import base64
import json
import os
import socket
from contextlib import ExitStack

import nkeys
import pytest

from ops_bus.client.link import BusDown, bus_url
from ops_bus.config.schema import config_from, policy_of
from ops_bus.home import Home
from tests.support.bus import linked
from tests.support.cluster import free_port, make_certificate, single_server

TOKEN = 'authorization { token: "s3cret" }'
USER = 'authorization { user: ann, password: "s3cret/@" }'
MUTUAL_TLS = (
    'tls { cert_file: "tls/node.pem", key_file: "tls/node-key.pem", ca_file: "tls/ca.pem", verify: true }'
)


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as servers:
        yield lambda settings: servers.enter_context(single_server(tmp_path, settings))


async def connects(folder, **bus):
    async with linked(Home.at(folder), config_from({"bus": bus})) as link:
        return link.is_connected


async def refusal(folder, **bus):
    with pytest.raises(BusDown) as raised:
        await connects(folder, **bus)
    return str(raised.value)


async def test_a_token_comes_from_the_file_the_url_or_the_environment(serve, tmp_path, monkeypatch):
    address = serve(TOKEN)
    assert await connects(tmp_path, url=address, token="s3cret")
    assert await connects(tmp_path, url=f"nats://s3cret@{address}")
    monkeypatch.setenv("NATS_URL", address)
    monkeypatch.setenv("NATS_TOKEN", "s3cret")
    assert await connects(tmp_path)


async def test_a_user_comes_from_the_file_or_the_url(serve, tmp_path):
    address = serve(USER)
    assert await connects(tmp_path, url=address, user="ann", password="s3cret/@")
    assert await connects(tmp_path, url=f"nats://ann:s3cret%2F%40@{address}")


async def test_a_wrong_password_fails_at_once_and_is_not_shown(serve, tmp_path):
    message = await refusal(tmp_path, url=f"nats://ann:hunter2@{serve(USER)}")
    assert "Authorization Violation" in message
    assert "hunter2" not in message


@pytest.mark.parametrize("secret", ["hun/ter2", "hun#ter2", "hun[ter2", "hun,ter2", "hun@ter2"])
async def test_a_password_that_was_not_escaped_is_not_shown_either(tmp_path, secret):
    url = f"nats://ann:{secret}@127.0.0.1:{free_port()}"
    shown = bus_url(Home.at(tmp_path), config_from({"bus": {"url": url}}))
    assert shown == "nats://" + url.rpartition("@")[2]
    assert "hun" not in (await refusal(tmp_path, url=url)).replace(str(tmp_path), "")


async def test_a_dead_and_a_silent_server_are_passed_over(serve, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        others = f"127.0.0.1:{free_port()}, 127.0.0.1:{silent.getsockname()[1]}"
        assert await connects(tmp_path, url=f"{others}, {serve(TOKEN)}", token="s3cret")


async def test_tls_checks_both_ends(serve, tmp_path):
    make_certificate(tmp_path / "tls")
    url = f"tls://{serve(MUTUAL_TLS)}"
    own = {"cert": "tls/node.pem", "key": "tls/node-key.pem"}
    assert await connects(tmp_path, url=url, ca="tls/ca.pem", **own)
    assert "certificate verify failed" in await refusal(tmp_path, url=url, **own)
    assert "cannot reach" in await refusal(tmp_path, url=url, ca="tls/ca.pem")
    assert "bus.ca: there is no file" in await refusal(tmp_path, url=url, ca="missing.pem")


@pytest.mark.parametrize(("scheme", "files"), [("tls", {}), ("nats", {"ca": "tls/ca.pem"})])
async def test_tls_is_never_given_up_for_plain_text(serve, tmp_path, scheme, files):
    make_certificate(tmp_path / "tls")
    address = serve(f"{TOKEN}\ntrace: true")
    assert "cannot reach" in await refusal(tmp_path, url=f"{scheme}://{address}", token="s3cret", **files)
    assert await connects(tmp_path, url=address, token="s3cret")
    assert (tmp_path / "nats.log").read_text().count("[CONNECT ") == 1  # The first never sent its token.


async def test_a_credentials_file_signs_in(serve, tmp_path):
    operator, account, user = (
        nkeys.from_seed(nkeys.encode_seed(os.urandom(32), prefix))
        for prefix in (nkeys.PREFIX_BYTE_OPERATOR, nkeys.PREFIX_BYTE_ACCOUNT, nkeys.PREFIX_BYTE_USER)
    )
    unlimited = {"subs": -1, "data": -1, "payload": -1}
    account_jwt = jwt(operator, account, type="account", limits={"conn": -1, **unlimited})
    address = serve(
        f'operator: "{jwt(operator, operator, type="operator")}"\nresolver: MEMORY\n'
        f'resolver_preload {{ {account.public_key.decode()}: "{account_jwt}" }}'
    )
    blocks = {
        "NATS USER JWT": jwt(account, user, type="user", **unlimited),
        "USER NKEY SEED": user.seed.decode(),
    }
    (tmp_path / "ann.creds").write_text(
        "".join(
            f"-----BEGIN {name}-----\n{text}\n------END {name}------\n\n" for name, text in blocks.items()
        )
    )
    assert await connects(tmp_path, url=address, creds="ann.creds")
    assert "Authorization Violation" in await refusal(tmp_path, url=address)
    (tmp_path / "empty.creds").write_text("not credentials\n")
    assert "bus.creds" in await refusal(tmp_path, url=address, creds="empty.creds")


def jwt(issuer, subject, **nats):
    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    claims = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode()}
    pieces = {"typ": "JWT", "alg": "ed25519-nkey"}, {**claims, "nats": {"version": 2, **nats}}
    signed = b".".join(part(json.dumps(piece).encode()) for piece in pieces)
    return (signed + b"." + part(issuer.sign(signed))).decode()


def test_no_bus_setting_is_published_as_policy():
    assert policy_of(config_from({"bus": {"url": "nats://a:b@c", "password": "d"}}))["bus"] == {}
