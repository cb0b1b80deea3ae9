import csv
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ops_bus.masking import mask

BODY = "Zq7Xw3Lk9Pm2Vn8Rt5Yb1Hc6Jd4Fg0Sa2Ue8"  # Joined to prefixes below, so no scanner takes it for a key.

PRINTED = [
    "key sk-ant-api03-§ end",
    "ghp_§",
    "xoxb-§",
    "AIza§",
    "hvs.§",
    "whsec_§",
    "eyJhbGciOiJIUzI1.§.sig",
    "first line\nhf_§",
    "state%3Dghp_§",
    "key \x1b[01;31m\x1b[Kghp_§\x1b[m\x1b[K",
    "gh\x1b[1mp_§",
    r"b'\x1b[31mghp_§'",
    "\x1b]8;;https://example.org\x1b\\ghp_§\x1b]8;;\x1b\\",
    "\x1b[34mpassword\x1b[0m=\x1b[32m§\x1b[0m",
    "Authorization: Bearer §",
    "authorization: Basic §",
    "Authorization: token §",
    "> Proxy-Authorization: §",
    "X-Api-Key: §",
    "PRIVATE-TOKEN: §",
    "Ocp-Apim-Subscription-Key: §",
    "Cookie: theme=dark; sid=§",
    "< Set-Cookie: session=§; Path=/; HttpOnly",
    "postgres://app:§@db/main",
    "redis://:§@cache:6379",
    "amqp://app:p@§@queue/",
    "https://§@git.example.org/a.git",
    "https://§:x-oauth-basic@git.example.org/a.git",
    "next=https%3A%2F%2Fbot%3A§%40example.org",
    "app:§@tcp(db:3306)/shop",
    "https://example.org/?access_token=§&page=2",
    "https://example.org/maps?q=1&key=§",
    "https://example.org/blob?sv=2024&sig=§",
    "https://example.org/a?X-Amz-Signature=§",
    "return=%2Fa%3Ftoken%3D§",
    "https://hooks.slack.com/services/T01/B02/§",
    "https://discord.com/api/webhooks/123/§",
    "https://api.telegram.org/bot123456:§/send",
    "Server=db;Uid=sa;Pwd=§;",
    "AccountName=shop;AccountKey=§==;EndpointSuffix=example.org",
    "export DB_PASSWORD=§",
    "DB_PASSWORD=a&b;§\nHOME=/root",
    "DB_PASS=§",
    'declare -x MAIL_KEY="§"',
    "SECRET_KEY_BASE=§",
    "API_TOKEN_2=§",
    "AWS_SECRET_ACCESS_KEY = §",
    "password     = §",
    "password:\t§",
    "  passphrase: §",
    "password: |\n  §",
    "- name: DB_PASSWORD\n  value: §",
    '{"name": "API_TOKEN", "value": "§"}',
    "    client-key-data: §",
    '  "SecretAccessKey": "§",',
    '"SecretString" : "§"',
    '"auth": "§"',
    '{"api_key": "§"}',
    "password: 'two words §'",
    'password = "it\'s §"',
    ":password => '§'",
    'token := "§"',
    'os.environ["API_KEY"] = "§"',
    "**Password:** `§`",
    "API key: §",
    "<password>§</password>",
    "token                §",
    "│ client_secret │ § │",
    "the password is §",
    "machine example.org login bot password §",
    "aws configure set aws_secret_access_key §",
    "login --password § --verbose",
    "login --access-token §",
    "deploy --client-secret '§'",
    "curl -sS -u bot:§ https://example.org",
    "curl https://example.org --user 'bot:§'",
    "mysql -u root -p§ shop",
    "sshpass -p § ssh db",
    "docker login -u bot -p § registry.example.org",
    "redis-cli -h cache -a § ping",
    "CREATE USER app IDENTIFIED BY '§';",
    "ALTER ROLE app WITH PASSWORD '§';",
    "-----BEGIN RSA PRIVATE KEY-----\n§\n§\n-----END RSA PRIVATE KEY-----",
    "§\n§\n-----END PRIVATE KEY-----",
    "Command '['deploy', '--token', '§']' returned non-zero exit status 1.",
    "['mysql', '-u', 'root', '-p§']",
    "['fetch', '-u', 'bot:§']",
    '["upload","-p","§"]',
    '[\n  "--api-key",\n  "§"\n]',
    "curl -X POST \\\n  -u bot:§ \\\n  https://example.org",
    "DB_PASSWORD_PROD=§",
    "API_TOKEN_STAGING=§",
    "API_KEYS=a1,§",
    "STRIPE_KEY: §",
    '"MAPS_KEY": "§"',
    "FORGE_PAT=§",
    "smtp://me@corp.example:§@host",
    "postgres://app:ab/§@db",
    "app/§@//db:1521/shop",
    "db:5432:shop:app:§",
    "password: p4s&§",
    "password: 'a\"§'",
    "DB_PASS=$ecret(§)",
    "Password:\n§",
    "define('DB_PASSWORD', '§');",
    "auth=('bot', '§')",
    '<add key="ApiKey" value="§"/>',
    "openssl enc -pass pass:§",
    "keytool -storepass §",
    "zip -P § a.zip",
    "sqlcmd -U sa -P §",
    "mongodump -u app -p §",
    "smbclient -U bot%§",
    "requirepass §",
    "PresharedKey = §=",
    "Unseal Key 1: §",
    "secret_id   §",
    "+ echo §\n+ docker login --password-stdin",
]

ORDINARY = [
    "task-management-and-risk-assessment-tool",
    "max_tokens: 4096",
    "mail me@example.org",
    "the token expired",
    "ssh://git@example.org/a.git",
    "PWD=/home/someone/shop",
    "--- PASS: TestLogin2Factor (0.01s)",
    "auth: session handling is slow",
    "key: checkout-500-error",
    "sort_key=created_at",
    "password   = request.form[name]",
    "signing_key = settings.signing_key",
    "the --access-token option is ignored",
    "docker run -p 8080:80 -u 1000:1000 shop",
    "git checkout 3f2a9c1d5e7b8a6f4c2d1e0b9a8f7c6d5e4b3a21",
    "credentials: /etc/shop/credentials2024.json",
    "cookie = jar.get(name)",
    "Fix bearer authentication in the gateway",
    "Move /srv/sk-frontend-deployment-logs to the new disk",
    "rotate-secret:staging",
    "Cannot read secret: stripe",
    "Rotate secret: prod/stripe-webhook",
    "1,Renew token: slack,done",
    "cat: /etc/passwd: Permission denied",
    "passwd: Authentication token manipulation error",
    "refresh token: connection refused",
    "password: must be at least 8 characters",
    "first_pass: failed",
    "max_token=4096",
    "Add --token option to the CLI",
    "export API_KEY=${OTHER_KEY}",
    "apiKey: config.oracle.apiKey,",
    "PASSWORD_FILE=/run/secrets/db TOKEN_URL=https://example.org/OAuth2/v21/token",
    "cache_key=2026-12-24-abcdef123456",
    "http://localhost:3000?email=me@example.org https://example.org:443/@scope/x",
    "docker://alpine:3.19@sha256:abcdef git+ssh://git@example.org:team/shop.git@main",
    "['docker', 'run', '-u', '1000:1000', '-p', '8080:80'] ['mkdir', '-p', 'build20270101']",
    "mysql -P3306 -u root -p shop",
    "-----BEGIN PRIVATE KEY----- is not the first line, so the file was refused",
    "/Users/someone/projects/warehouse/core/application/services/Orders.go\n" * 3,
]

WORDS_AS_VALUES = [
    "password: §",
    "password = §",
    "run it with token=§ again",
    "db:\n  secret: §  # the old one\n  host: a",
    "web-1  | password: §",
    "config.yml:3:  api_key: §",
    "{user: bot, password: §}",
    "user: bot password: §",
    "it has client_secret: §",
    "curl -H 'X-Api-Key: §' example.org",
    "login --password § --verbose",
    "password: §-and-chips",
    "BORG_PASSPHRASE=plain § battery staple",
]


@pytest.mark.parametrize("template", WORDS_AS_VALUES)
def test_a_plain_word_is_masked_where_it_is_a_setting(template):
    text = template.replace("§", "haddock")
    for printed in (text, json.dumps({"stdout": text})):
        assert "haddock" not in mask(printed) and "[masked]" in mask(printed)


@pytest.mark.parametrize("template", PRINTED)
def test_a_secret_as_tools_print_it_is_masked_plain_and_inside_json(template):
    text = template.replace("§", BODY)
    for printed in (text, json.dumps({"stdout": text}, ensure_ascii=False)):
        shown = mask(printed)
        assert BODY[-12:] not in shown and "[masked]" in shown
        assert mask(shown) == shown


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_not_masked(text):
    assert mask(text) == text


def test_only_the_secret_goes():
    text = f"é \x1b[1mGET\x1b[0m /a?token={BODY}&page=2 as postgres://app:hunter2@db/x, \ud83d"
    assert mask(text) == "é GET /a?token=[masked]&page=2 as postgres://app:[masked]@db/x, ?"


PIECES = sorted({piece for template in PRINTED for piece in template.split("§")} | set("\"'\\ \n=:@&[]"))


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES) | st.sampled_from([BODY, "abcd", "[masked]"]), max_size=8))
def test_masking_twice_is_masking_once(pieces):
    once = mask("".join(pieces))
    assert mask(once) == once


def test_real_titles_and_task_subjects_stay_as_they_are_and_so_keep_their_ids(shared_data):
    with (
        gzip.open(shared_data / "findings.jsonl.gz") as findings,
        (shared_data / "tasks.csv").open() as tasks,
    ):
        texts = [json.loads(line)["title"] for line in findings]
        texts += [cell for row in csv.reader(tasks) for cell in row]
    assert [text for text in texts if mask(text) != text] == []
