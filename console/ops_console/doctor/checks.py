"""Checks along the path from an agent to a scrape."""

import asyncio
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import psutil
from msgspec.structs import replace

from ops_agents.clis.contract import Cli
from ops_agents.clis.registry import WITH_HOOKS
from ops_agents.clis.settings import BadSettings
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.reviewer.desk import Desk
from ops_agents.sessions.hook_files import latest_session
from ops_bus.client.link import BusDown, bus_url, close_link, is_shared, open_link
from ops_bus.config.agents import AgentTable
from ops_bus.config.file import BadConfig
from ops_bus.config.schema import Config
from ops_bus.config.table import words_of
from ops_bus.config.work import CommandTable
from ops_bus.events.codec import MAX_EVENT_BYTES
from ops_bus.events.watch import Probe
from ops_bus.formatting import counted, format_ago
from ops_bus.home import Home
from ops_bus.outbox import OutboxFolder
from ops_bus.server import MissingProgram, ServerError, checked_program
from ops_console.config import load_config
from ops_console.doctor.result import DoctorResult, failed, ok, warning
from ops_console.doctor.telemetry import check_telemetry
from ops_console.health import CATCHING_UP, RESTART, disk_trouble, find_service, is_record_lost, last_presence
from ops_console.kernel.bookkeeping import Rejection
from ops_console.publishing import Publisher, operator
from ops_console.queries.hooks import fault_of_hooks
from ops_console.queries.watch import edits_not_in_force, how_to_apply
from ops_console.rules.notify.rows import Destination
from ops_console.rules.runs.rows import Run
from ops_console.service.launching import log_file
from ops_console.store.errors import HOW_TO_REBUILD, BadRecord
from ops_console.store.record import Record

LOW_DISK = 500 * 2**20
_START = "run `ops-console up`"
_SIDECAR = f"keep `ops-console sidecar` running here; or, to watch from this host, {_START}"


def examine(home: Home, prometheus: str | None = None) -> Iterator[DoctorResult]:
    """Runs the checks in order, and leaves out those that an earlier failure makes pointless."""
    yield _home(home)
    try:
        config = load_config(home.config)
    except BadConfig as error:
        yield failed("config", str(error), "correct it; until then agents use the defaults")
        return
    yield from check_commands(home, config)
    if is_shared(config) and not home.database.exists():
        yield from _hooks(home)
        yield from check_telemetry(home, config)
        yield _bus(home, config)
        yield warning("service", "this home has never had one, so another host must be watching", _SIDECAR)
        return
    record = _record(home)
    yield record
    if record.verdict == "ok":
        yield _policy(home, config)
    yield from _hooks(home)
    yield from check_telemetry(home, config)
    yield _bus(home, config)
    yield _service(home)
    service = find_service(home) if record.verdict == "ok" else None
    if service and not (service.is_frozen or service.outage):
        yield _path(home)
        yield from _troubles_on_record(home)
        yield _scrape(home)
    else:
        yield _outbox(home)
    if record.verdict == "ok":
        yield _agents(home)
    if prometheus:
        yield _prometheus(prometheus if "://" in prometheus else f"http://{prometheus}", home)


def _home(home: Home) -> DoctorResult:
    try:
        outbox = home.subfolder(OutboxFolder(home).path.name)
    except OSError as error:
        return failed("home", str(error), "make it writable, or set OPS_CONSOLE_HOME to another folder")
    if trouble := disk_trouble(home):
        return failed("home", *trouble.rsplit("; ", 1))
    if not os.access(outbox, os.W_OK):
        return failed("home", f"{outbox} is not writable", "give it back to this user")
    if (free := shutil.disk_usage(home.folder).free) < LOW_DISK:
        return warning("home", f"only {free // 2**20} MB free under {home.folder}", "free some space")
    return ok("home", str(home.folder))


def _record(home: Home) -> DoctorResult:
    if is_record_lost(home):
        return failed("record", f"{home.database} is gone", HOW_TO_REBUILD)
    try:
        with Record.at(home.database) as record:
            if not (verdict := record.damage()):
                return ok("record", f"{record.clock().position:,} events")
    except BadRecord as error:
        return failed("record", str(error), "see docs/operating.md")
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    return failed("record", f"{home.database}: {verdict}", HOW_TO_REBUILD)


def _policy(home: Home, config: Config) -> DoctorResult:
    with Record.at(home.database) as record:
        if edits := edits_not_in_force(home, config, record):
            return warning("config", f"not in force: {'; '.join(edits)}", how_to_apply(edits))
    return ok("config", str(home.config) if home.config.exists() else "no file, so the defaults apply")


def check_commands(home: Home, config: Config) -> Iterator[DoctorResult]:
    """Whether the reviewer and each job can start.

    They get the environment of the service, which may have started before a key was exported.
    """
    variables, whose = dict(os.environ), "this shell's"
    if service := find_service(home):
        with suppress(psutil.Error):
            variables, whose = psutil.Process(service.pid).environ(), "the service's"
    path = {"PATH": variables.get("PATH", os.defpath)}
    if config.review.cli or words_of(config.review.command):
        yield _reviewer(home, config, path, whose)
    for name, table in config.agents.items():
        if table.command:
            given = {each: variables.get(each, "") for each in table.credentials} | path
            yield _job(home, name, replace(table, env=given | table.env), whose)


def _reviewer(home: Home, config: Config, env: dict[str, str], whose: str) -> DoctorResult:
    review = config.review
    try:
        if not review.cli:
            runner = CommandRunner.of(CommandTable(cwd=review.cwd, env=env), home)
            return _can_start("reviewer", runner.argv(review.command)[0], runner, whose)
        program = Desk(home, config, env).argv[0]
    except CannotStart as error:
        return _cannot_start("reviewer", error, "review", whose)
    if review.can_check_nothing:
        return warning("reviewer", "it has nothing to read or run", "set review.cwd or review.allow")
    checks = ", ".join(review.allow) or "nothing"
    return ok("reviewer", f"{program} may read {review.cwd or 'nothing'}, and run {checks}")


def _job(home: Home, name: str, table: AgentTable, whose: str) -> DoctorResult:
    try:
        runner = CommandRunner.of(table, home)
        program = runner.argv(table.command)[0]
        if table.check and not isinstance(table.check, str):  # A shell runs one that is text.
            runner.argv(table.check)
    except CannotStart as error:
        return _cannot_start(f"job {name}", error, f"agents.{name}", whose)
    return _can_start(f"job {name}", program, runner, whose)


def _can_start(check: str, program: str, runner: CommandRunner, whose: str) -> DoctorResult:
    return ok(check, f"{program} can start in {runner.cwd}, with {whose} environment")


def _cannot_start(check: str, error: CannotStart, table: str, whose: str) -> DoctorResult:
    remedy = f"correct [{table}], or {whose} environment; `down` and `up` give the service yours"
    return failed(check, f"it cannot start: {error}", remedy)


def _hooks(home: Home) -> Iterator[DoctorResult]:
    """Only the user's own settings; those of single projects are not known here."""
    for name, cli in WITH_HOOKS.items():
        try:
            yield from _hooks_of(cli, home)
        except (BadSettings, OSError) as error:
            yield warning(name, str(error), "correct the file")


def _hooks_of(cli: Cli, home: Home) -> Iterator[DoctorResult]:
    name, path = cli.name, cli.settings_file(os.environ)
    file = cli.hook_file(path)
    if not file.hook_programs:
        return
    if fault := fault_of_hooks(name, path, file):
        yield failed(name, fault.found, fault.remedy)
    elif (latest := latest_session(cli, home, since=path.stat().st_mtime)) is None:
        yield ok(name, f"attached in {path}; no session has begun since that file changed")
    elif latest.was_watched:
        yield ok(name, f"attached in {path}, and its latest session was watched")
    else:
        trouble = f"its hooks are installed in {path}, but did not fire in session {latest.id}"
        yield failed(name, trouble, cli.why_hooks_are_silent)


def _bus(home: Home, config: Config) -> DoctorResult:
    async def largest_message() -> int:
        link = await open_link(home, config, operator(), reconnect=False)
        await close_link(link)
        return link.max_payload

    try:
        if not is_shared(config):
            checked_program()
        limit = asyncio.run(largest_message())
    except (ServerError, MissingProgram) as error:
        return failed("bus", str(error), "install nats-server 2.9 or newer")
    except BusDown as error:
        local = RESTART if find_service(home) else _START
        remedy = f"check [bus] in {home.config}" if is_shared(config) else local
        return failed("bus", str(error).partition(";")[0], remedy)
    if limit <= MAX_EVENT_BYTES:
        found = f"it takes {limit:,} bytes a message, so the largest events lose some of their text"
        return warning("bus", found, "set the server's max_payload to 512KB or more")
    return ok("bus", str(bus_url(home, config)))


def _service(home: Home) -> DoctorResult:
    service = find_service(home)
    if service is None:
        last = last_presence(home)
        return failed(
            "service", "it is not running" + (f": {last.trouble}" if last and last.trouble else ""), _START
        )
    if (cause := service.why_not_watching()) == CATCHING_UP and not service.trouble:
        return warning("service", cause, "try again shortly")
    if cause or service.trouble:
        return failed("service", cause or service.trouble, f"see {log_file(home)}")
    return ok("service", f"pid {service.pid}")


def _if_stuck(home: Home) -> str:
    return f"see {log_file(home)}; if that says nothing, {RESTART}"


def _path(home: Home) -> DoctorResult:
    with Publisher(home) as publisher:
        began = time.monotonic()
        applied, refusals = publisher.write([Probe()])
        took = time.monotonic() - began
    if applied and not refusals:
        return ok("path", f"an event went from the outbox to the record in {took * 1000:.0f} ms")
    return failed("path", "; ".join(refusals) or "an event did not reach the record", _if_stuck(home))


def _outbox(home: Home) -> DoctorResult:
    if waiting := len(OutboxFolder(home).names()):
        return warning("outbox", f"events wait in {counted(waiting, 'file')}", f"{_START}, which ships them")
    return ok("outbox", "nothing waits")


def _agents(home: Home) -> DoctorResult:
    """An agent with another home reports to nobody, and nothing else here would show it."""
    with Record.at(home.database) as record:
        latest = next((run for run in record.rows(Run, newest_first=True) if not run.imported), None)
    if latest is None:
        remedy = "use `ops-console attach` or `ops-console run`, with the same OPS_CONSOLE_HOME"
        return warning("agents", "no run has been watched in this home yet", remedy)
    return ok("agents", f"the latest run, of {latest.agent}, began {format_ago(latest.at, time.time())}")


def _troubles_on_record(home: Home) -> Iterator[DoctorResult]:
    with Record.at(home.database) as record:
        yesterday = time.time() - 86400
        recent = record.rows(Rejection, state=("invalid", "error"), since=yesterday, newest_first=True)
        if latest := next(recent, None):
            found = f"an event from {latest.subject} was set aside: {latest.reason}"
            yield warning("events", found, "compare its sender with `ops-console emit --schema`")
        for failing in record.open(Destination):
            yield failed(failing.id, failing.reason, "check [filing] and [notify]; nothing is dropped")


def _scrape(home: Home) -> DoctorResult:
    service = find_service(home)
    if service is None or service.metrics_url is None:
        remedy = "set metrics.listen to a free port, then `down` and `up`"
        return failed("metrics", "there is no endpoint", remedy)
    try:
        page = httpx.get(service.metrics_url, trust_env=False).raise_for_status().text
    except httpx.HTTPError as error:
        return failed("metrics", f"{service.metrics_url}: {error}", _if_stuck(home))
    series = sum(line.startswith("ops_") for line in page.splitlines())
    return ok("metrics", f"{series} series at {service.metrics_url}")


def _prometheus(url: str, home: Home) -> DoctorResult:
    try:
        scraped, down = _instances(url, "ops_events_total"), _instances(url, 'up{job="ops-console"} == 0')
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return failed("prometheus", f"no answer to a query: {error}", "check the address, and that it runs")
    except (ValueError, LookupError, TypeError):
        return failed("prometheus", f"{url} does not answer as Prometheus does", "its usual port is 9090")
    if scraped:
        return ok("prometheus", f"it scrapes ops-console at {', '.join(scraped)}")
    service = find_service(home)
    target = urlsplit(service.metrics_url).netloc if service and service.metrics_url else "metrics.listen"
    if down:
        remedy = f"set its target to {target}; from a container, that needs the host's network"
        return failed("prometheus", f"it cannot scrape {', '.join(down)}", remedy)
    remedy = f"add the job from `ops-console config files prometheus/prometheus.yml`, aimed at {target}"
    return failed("prometheus", "it has no series of ops-console", remedy)


def _instances(url: str, query: str) -> list[str]:
    answer = httpx.get(f"{url.rstrip('/')}/api/v1/query", params={"query": query}, trust_env=False)
    series = answer.raise_for_status().json()["data"]["result"]
    return [each["metric"].get("instance", "?") for each in series]
