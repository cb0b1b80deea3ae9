import ops_agents
from ops_bus.events import codec
from ops_bus.subjects import Role, Sender


def test_a_fire_joins_the_run_and_is_made_fit_to_send_whatever_it_is_given(monkeypatch):
    posted = []
    monkeypatch.setattr(
        "ops_agents.adapters.fires.post", lambda home, sender, body: posted.append((sender, body))
    )
    monkeypatch.setenv("OPS_AGENT", "writer")
    monkeypatch.setenv("OPS_RUN_ID", "r-1")
    key = "sk-ant-api03-" + "a1B2" * 12
    files = ["\udcff" + "é" * 5000] * 1000
    fire = ops_agents.fire("", session=None, recommended=files, trigger=f"export KEY={key} " + "x" * 10**6)
    ((sender, body),) = posted
    event = codec.decode(body)
    assert (sender, event.id, event.run) == (Sender(Role.AGENT, "writer"), fire, "r-1")
    assert key not in event.trigger and event.trigger.startswith("export KEY=")


def test_a_home_that_cannot_be_written_does_not_stop_the_hook(monkeypatch, tmp_path, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("OPS_CONSOLE_HOME", str(tmp_path / "file" / "home"))
    assert ops_agents.fire("recall").startswith("h-")
    assert "cannot write" in caplog.text
