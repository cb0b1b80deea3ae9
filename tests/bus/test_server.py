import asyncio
import os
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ops_bus.client.jetstream import ensure_stream
from ops_bus.client.link import BusDown, open_link
from ops_bus.config.schema import config_from
from ops_bus.server import LocalServer, MissingProgram, ServerError, program
from ops_bus.subjects import STREAM
from tests.support.bus import DEFAULTS, SERVICE, linked
from tests.support.processes import eventually, eventually_async


@pytest.fixture
def server(home):
    yield LocalServer(home)
    LocalServer(home).stop()


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_it_listens_on_loopback_and_keeps_its_token_to_itself(home, server):
    server.start()
    process, token = psutil.Process(server.pid), server.endpoint().token
    assert {link.laddr.ip for link in process.net_connections()} == {"127.0.0.1"}
    assert token not in str(process.cmdline()) + str(process.environ()) + server.log.read_text()
    assert not [path for path in home.folder.rglob("*") if path.stat().st_mode & 0o077]


async def test_it_refuses_a_client_without_the_token(home, server):
    server.start()
    with pytest.raises(BusDown, match="Authorization Violation"):
        await open_link(home, config_from({"bus": {"url": server.endpoint().url}}), SERVICE)


def test_starters_that_race_share_one_server(home, server):
    def start(_):
        LocalServer(home).start()
        return server.pid

    with ThreadPoolExecutor(4) as threads:
        (pid,) = set(threads.map(start, range(4)))
    server.stop()
    assert server.pid is None
    eventually(lambda: not psutil.pid_exists(pid))


def test_the_port_and_token_outlast_a_kill(server):
    server.start()
    endpoint = server.endpoint()
    os.kill(server.pid, signal.SIGKILL)
    eventually(lambda: server.pid is None)
    server.start()
    assert server.endpoint() == endpoint


def test_it_moves_if_its_port_was_taken(server):
    server.start()
    server.stop()
    with socket.create_server(("127.0.0.1", server.endpoint().port)) as squatter:
        server.start()
        assert server.endpoint().port != squatter.getsockname()[1]


def test_a_reused_pid_is_not_taken_for_the_server(home, server):
    server.start()
    server.stop()
    (home.folder / "bus/server.pid").write_text(str(os.getpid()))
    assert server.pid is None


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("echo nats-server: v2.7.4", "2.9 or newer"),
        ('[ "$1" = --version ] && echo v2.12.1 || echo the store is on fire', "the store is on fire"),
    ],
)
def test_a_server_that_cannot_start_says_why(server, tmp_path, monkeypatch, program, message):
    script(tmp_path / "bin/nats-server", program)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(ServerError, match=message):
        server.start()


async def test_a_link_comes_back_after_a_restart(home, server):
    server.start()
    back = asyncio.Event()

    async def note():
        back.set()

    link = await open_link(home, DEFAULTS, SERVICE, on_reconnect=note)
    await asyncio.to_thread(server.stop)
    await eventually_async(lambda: link.is_reconnecting)
    await asyncio.sleep(1)  # Several attempts fail meanwhile.
    await asyncio.to_thread(server.start)
    await asyncio.wait_for(back.wait(), 30)
    await link.close()


async def test_the_stream_follows_the_config(home, server):
    server.start()
    async with linked(home) as link:
        await ensure_stream(link, DEFAULTS)
        await ensure_stream(link, config_from({"bus": {"retention": "1m", "max_megabytes": 5}}))
        limits = (await link.jsm().stream_info(STREAM)).config
        assert (limits.max_age, limits.max_bytes) == (60, 5 * 2**20)
        with pytest.raises(BusDown, match="replicas"):
            await ensure_stream(link, config_from({"bus": {"replicas": 3}}))


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="needs Debian's tools")
def test_a_missing_program_is_unpacked_from_its_package_once(tmp_path, monkeypatch):
    script(tmp_path / "package/usr/sbin/owl", "echo hoot")
    control = "Package: owl\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    (tmp_path / "package/DEBIAN").mkdir()
    (tmp_path / "package/DEBIAN").chmod(0o755)
    (tmp_path / "package/DEBIAN/control").write_text(control)
    build = f'case "$*" in *"download owl") dpkg-deb --build {tmp_path}/package owl.deb;; esac'
    script(tmp_path / "bin/apt-get", build)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    found = program("owl", "owl")
    assert found.is_relative_to(tmp_path / "cache") and "hoot" in found.read_text()
    script(tmp_path / "bin/apt-get", "echo no network >&2; exit 100")
    assert program("owl", "owl") == found
    with pytest.raises(MissingProgram, match=r"no network.*sudo apt-get install bat-cave"):
        program("bat-cave", "bat-cave")


def test_elsewhere_the_install_command_is_given(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingProgram, match="brew install night-owl"):
        program("night-owl", "night-owl")
