import asyncio
import pkgutil
from importlib import import_module

from ops_console import service
from ops_console.health import Health, find_service
from ops_console.service.context import EffectContext
from ops_console.service.effects import EFFECTS
from ops_console.service.serving import _keep_effect
from tests.support.listing import coroutines_taking


def test_no_effect_is_left_out_of_the_list():
    modules = [
        import_module(each.name) for each in pkgutil.iter_modules(service.__path__, f"{service.__name__}.")
    ]
    assert coroutines_taking(EffectContext, *modules) == set(EFFECTS.values())


async def test_an_effect_that_fails_is_reported_by_its_name(home, monkeypatch):
    async def fail(context):
        raise KeyError("secret")

    monkeypatch.setitem(EFFECTS, "mail", fail)
    health = Health(home)
    task = asyncio.create_task(_keep_effect("mail", None, health))
    await asyncio.sleep(0)
    task.cancel()
    assert find_service(home).trouble == "the mail effect fails with KeyError; see the service's log"
