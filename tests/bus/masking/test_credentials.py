import base64
import html
import json
import shlex
import subprocess
import sys
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_bus import credentials
from ops_bus.config.file import read_config
from ops_bus.masking import mask

SPELLINGS = [
    str,
    json.dumps,
    lambda value: json.dumps(json.dumps(value)),
    lambda value: json.dumps(value, ensure_ascii=False).replace("/", "\\/"),
    quote,
    quote_plus,
    lambda value: quote(quote(value, safe=""), safe=""),
    html.escape,
    shlex.quote,
    lambda value: value.replace("\n", "\r\n"),
    lambda value: base64.b64encode(value.encode()).decode(),
]


@given(st.text("ab \n\"'\\/&+%<é🙂$.", max_size=8), st.sampled_from(SPELLINGS))
def test_a_credential_is_replaced_however_it_is_spelt(middle, spell):
    credentials.forget()
    credentials.learn({(value := f"Wq4{middle}Zk8"): "$PIN"})
    assert mask(f"got {spell(value)} back").translate(str.maketrans("", "", "\"'\\=")) == "got $PIN back"


def test_the_variables_that_a_command_was_told_of_are_replaced_by_their_names(monkeypatch):
    monkeypatch.setenv("OPS_CREDENTIALS", "SHORT LONG TINY")
    for name, value in {"SHORT": "walrus", "LONG": "walrus-tusk", "TINY": "an"}.items():
        monkeypatch.setenv(name, value)
    assert mask("a wal\x1b[1mrus and a walrus-tusk") == "a $SHORT and a $LONG"


@pytest.mark.parametrize(("value", "shown"), [("masked", "[masked]"), ("DB_PASS", "$DB_PASS")])
def test_a_value_that_is_part_of_its_own_replacement_is_replaced_once(value, shown):
    credentials.learn({value: shown})
    assert mask(mask(f"a {value} b")) == f"a {shown} b"


CONFIG = """
[bus]
url = "nats://one:in%2Fthe-url@a.invalid:4222,nats://only-a-word@b.invalid"
token = "bus-word"
password = "bus-phrase"
[filing]
github_token = "forge-word"
webhook = "https://example.org/in/Hk29vLq84mZx"
[notify]
urls = ["ntfys://my-topic", "tgram://Bt71kd93Lsx0/42"]
deadman_url = "https://example.org/ping/mine"
[sensors.scan]
credentials = ["FROM_TABLE", "FROM_SHELL"]
env = {FROM_TABLE = "table-word", OTHER_API_KEY = "Ua83nd72Kd91", REGION = "north-west"}
[checks.db]
credentials = ["DATABASE"]
"""


def test_a_process_that_has_read_the_config_masks_all_that_it_holds_or_names(home, monkeypatch):
    environment = {"FROM_SHELL": "shell-word", "DATABASE": "pg://app:db-word@db/x", "A_TOKEN": "Mv04jd82Hs73"}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    home.config.write_text(CONFIG)
    read_config(home.config)
    own = "in/the-url only-a-word bus-word bus-phrase forge-word Hk29vLq84mZx ntfys://my-topic Bt71kd93Lsx0"
    own += " https://example.org/ping/mine Ua83nd72Kd91 Mv04jd82Hs73"
    assert set(mask(own).split()) == {"[masked]"}
    assert mask("table-word shell-word db-word") == "$FROM_TABLE $FROM_SHELL $DATABASE"
    assert mask(ordinary := "north-west https://example.org/in a.invalid") == ordinary


@pytest.mark.parametrize("user", ["bo", "bob", "bobo"])
def test_a_credential_is_found_in_base64_of_a_longer_text(user):
    credentials.learn({"Kn0wn-Va1ue-AA9": "$PIN"})
    start, end = mask(base64.b64encode(f"{user}:Kn0wn-Va1ue-AA9\n".encode()).decode()).split("$PIN")
    assert len(start) <= 7 and len(end) <= 5


def test_a_variable_is_a_secret_if_its_name_and_its_value_both_look_it(home, monkeypatch):
    secret = {"BORG_PASSPHRASE": "two walrus tusks", "MYSQL_PWD": "tusk1234", "PGPASSWORD": "CorrectWalrus"}
    secret |= {"DB_PASSWORD_PROD": "narwhal-77", "MAPS_KEY": "Hs73kd02Mv04"}
    ordinary = {"CACHE_KEY": "build-2027-01-01", "DB_PASSWORD": "postgres", "PASSWORD_FILE": "secrets/db.txt"}
    ordinary |= {"TOKEN_URL": "https://example.org/v2", "TLS_SECRET": "shop-certificate"}
    for name, value in (secret | ordinary).items():
        monkeypatch.setenv(name, value)
    read_config(home.config)
    assert {mask(value) for value in secret.values()} == {"[masked]"}
    assert [mask(value) for value in ordinary.values()] == list(ordinary.values())


def test_a_log_is_masked_with_its_tracebacks():
    script = """
import logging
from ops_bus.masking.logs import log_to_stderr
log_to_stderr("%(message)s")
logging.error("with %s", "token=abcd", exc_info=ValueError("https://bot:hunter2@example.org"))
"""
    log = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert log == "with token=[masked]\nValueError: https://bot:[masked]@example.org\n"
