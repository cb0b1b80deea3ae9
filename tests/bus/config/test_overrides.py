import pytest

from ops_bus.config.file import BadConfig, config_or_defaults, parse_config
from ops_bus.config.schema import applied_by_hosts, config_from, disagreements, policy_of
from ops_bus.config.table import settings_of

OWN = '[agents.a.legs]\nlost_after = "5s"\n[agents.a.loops]\nsame_call = 0\n'
FAST = '[legs]\nheartbeat = "1s"\n'


def test_keys_that_are_not_set_follow_the_global_table_in_the_policy_too():
    policy = policy_of(parse_config(OWN + FAST))
    assert policy["agents"]["a"]["legs"] == {"lost_after": 5.0}
    policy["loops"]["cycle"] = 9
    config = config_from(policy)
    assert (config.legs_of("a").heartbeat, config.legs_of("a").lost_after) == (1, 5)
    assert (config.loops_of("a").same_call, config.loops_of("a").cycle) == (0, 9)
    assert config.legs_of("a") is config.legs_of("a")
    assert (config.legs_of("b"), config.loops_of("b")) == (config.legs, config.loops)


@pytest.mark.parametrize("name", ["legs", "loops"])
def test_every_key_can_be_set(name):
    policy = policy_of(parse_config(""))
    own = getattr(config_from({"agents": {"a": {name: policy[name]}}}).agents["a"], name)
    assert list(own.given) == [each.name for each in settings_of(type(getattr(parse_config(""), name)))]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (OWN, "agents.a.legs: lost_after must be at least twice heartbeat"),
        ('[agents.a.legs]\nheartbeat = "1m"', "agents.a.legs: lost_after must"),
        ("[agents.a.loops]\nsame_cal = 1", "the nearest is agents.a.loops.same_call"),
        (OWN + FAST + "[agents.b.loops]\nsimilarity = 2", "agents.b.loops.similarity: Expected `float` <= 1"),
        ('[agents.a.legs]\nheartbeat = "soon"', "agents.a.legs.heartbeat: "),
    ],
)
def test_an_error_names_the_agent(text, error):
    with pytest.raises(BadConfig, match=error):
        parse_config(text)


def test_a_broken_file_keeps_an_agents_tables_together(tmp_path):
    path = tmp_path / "config.toml"
    bad = '[agents.b.legs]\nheartbeat = "1h"\n[night]\nends_at = \n'
    path.write_text('[agents.a]\nevery = "1h"\n' + OWN + bad + FAST)
    config = config_or_defaults(path)
    assert (config.agents["a"].every, config.legs_of("a").lost_after) == (3600, 5)
    assert (config.loops_of("a").same_call, config.legs_of("b").heartbeat) == (0, 1)


def test_hosts_disagree_when_only_one_of_them_has_an_agents_heartbeat():
    plain = applied_by_hosts(parse_config(""))
    own = applied_by_hosts(parse_config("[agents.a-b.legs]\nheartbeat = 2\nmax_legs = 20"))
    assert disagreements(plain, own) == {"agents.a-b.legs.heartbeat": (15, 2)}
    assert disagreements(own, plain) == {"agents.a-b.legs.heartbeat": (2, 15)}
