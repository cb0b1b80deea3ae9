import asyncio

from ops_console.health import Health, find_service
from ops_console.service.effects import EFFECTS
from ops_console.service.serving import _keep_effect


async def test_an_effect_that_fails_is_reported_by_its_name(home, monkeypatch):
    async def fail(context):
        raise KeyError("secret")

    monkeypatch.setitem(EFFECTS, "mail", fail)
    task = asyncio.create_task(_keep_effect("mail", None, Health(home)))
    await asyncio.sleep(0)
    task.cancel()
    assert find_service(home).trouble == "the mail effect fails with KeyError; see the service's log"
