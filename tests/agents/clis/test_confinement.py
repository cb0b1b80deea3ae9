"""How each CLI is started as a reviewer. tests/clis/reviews.py shows what the real programs make of it."""

import tomllib

import pytest

from ops_agents.clis.confinement import Confinement
from ops_agents.clis.registry import CLIS, REVIEWERS, cli_run_by


def start_of(name, home):
    return CLIS[name].confined_start(Confinement(["serve", "here"], "a-model", 60, {"HOME": str(home)}))


@pytest.mark.parametrize("name", REVIEWERS)
def test_the_wrapper_knows_a_confined_cli_and_resumes_it_with_every_option(name, tmp_path):
    cli, argv = CLIS[name], start_of(name, tmp_path).argv
    assert cli_run_by(argv) is cli
    assert cli.prompt_of(cli.parse(argv)) == ""
    resumed = cli.resume_command(cli.parse(argv), "s1", "Go on.")
    assert [word for word in resumed if word in argv] == argv


def test_codex_keeps_only_the_way_to_the_model_and_its_secrets_stay_off_the_command_line(tmp_path):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text(
        'model_provider = "own"\nnotify = ["beep"]\n[mcp_servers.mail]\ncommand = "mail"\n'
        '[model_providers.own]\nexperimental_bearer_token = "hush-1"\nhttp_headers = {X-Key = "hush-2"}\n'
    )
    argv, variables, _ = start_of("codex", tmp_path)
    settings = tomllib.loads("\n".join(argv[at + 1] for at, word in enumerate(argv) if word == "-c"))
    provider = settings["model_providers"][settings["model_provider"]]
    assert (variables[provider["env_key"]], variables[provider["env_http_headers"]["X-Key"]]) == (
        "hush-1",
        "hush-2",
    )
    assert "hush" not in " ".join(argv)
    assert "notify" not in settings
    assert list(settings["mcp_servers"]) == ["ops-review"]


def test_codexs_broken_config_is_named(tmp_path):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text("model =")
    with pytest.raises(ValueError, match=r"config\.toml cannot be read"):
        start_of("codex", tmp_path)
