import asyncio
import pkgutil
from importlib import import_module

from ops_bus.config.file import parse_config
from ops_bus.events.runs import Heartbeat
from ops_console import service
from ops_console.health import Health, find_service
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import by_hand
from ops_console.service.context import EffectContext
from ops_console.service.effects import EFFECTS
from ops_console.service.serving import _first_policy, _keep_effect
from tests.support.listing import coroutines_taking
from tests.support.timeline import Timeline


def test_no_effect_is_left_out_of_the_list():
    modules = [
        import_module(each.name) for each in pkgutil.iter_modules(service.__path__, f"{service.__name__}.")
    ]
    assert coroutines_taking(EffectContext, *modules) == set(EFFECTS.values())


async def test_an_effect_that_fails_is_reported_by_its_name(home, monkeypatch):
    async def fail(context):
        raise KeyError("secret")

    monkeypatch.setitem(EFFECTS, "mail", fail)
    task = asyncio.create_task(_keep_effect("mail", None, Health(home)))
    await asyncio.sleep(0)
    task.cancel()
    assert find_service(home).trouble == "the mail effect fails with KeyError; see the service's log"


async def test_a_start_puts_the_file_in_force_unless_that_would_lose_a_real_incident(home):
    utc, health = '[night]\ntimezone = "UTC"\n', Health(home)
    timeline = Timeline(utc, path=home.database)
    timeline.agent("site", Heartbeat(run="r"))
    timeline.wait(100)
    (lost_leg,) = timeline.rows(Incident)
    timeline.operator(by_hand(lost_leg.id, "real"))
    timeline.commit()
    assert await _first_policy(home, parse_config(utc), health) is None
    assert await _first_policy(home, parse_config(f"{utc}[findings]\ncap = 1"), health)
    assert not health.troubles
    assert await _first_policy(home, parse_config(f'{utc}[legs]\nlost_after = "5m"'), health) is None
    assert "is not in force: it would lose 1 of the incidents labelled real" in health.troubles["policy"]
