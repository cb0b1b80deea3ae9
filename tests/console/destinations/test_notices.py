"""What Apprise really sends: to a real ntfy, and to a server on loopback in place of the other services."""

import html
import re
from urllib.parse import parse_qs

import pytest
from markdown_it import MarkdownIt
from requests.adapters import HTTPAdapter

from ops_console.destinations.apprise_process import Notice, send, services_at
from ops_console.destinations.contract import Undelivered
from ops_console.destinations.cutting import cut_to_fit
from ops_console.destinations.programs import notify
from tests.support.ntfy import serving_ntfy
from tests.support.web import Inbox

pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")  # Apprise imports it.

TITLE = "ops-console: 1,200 need you, 3 filed, 40 runs, 100% watched. Night of 24 Dec 2026"
SCRIPTS = {"latin": "failed ", "cyrillic": "ошибка ", "chinese": "错误", "emoji": "🔥", "marks": '<&"*_\\>'}
OWN_LINK = "https://github.test/acme/my_shop/issues/7"
HOSTILE = (
    "**bold** _lean_ `code` ~~gone~~ ||hid|| <b>tag</b> &amp; snake_case @everyone <!channel> <@123> "
    "[label](https://evil.test/a) <https://evil.test|label> www.evil.test"
)

DISCORD = f"discord://{'1' * 24}/{'a' * 64}"
TELEGRAM = "tgram://123456789:abcdefg_hijklmnop/100"
SLACK = "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"
# The text in each one's request, and the most that it takes.
SERVICES = {
    DISCORD: (lambda sent: sent.json["content"], 2000),
    f"{DISCORD}?format=markdown": (lambda sent: sent.json["embeds"][0]["description"], 2000),
    "mmost://chat.test/3ccdd113474722377935511fc85d3dd4": (lambda sent: sent.json["text"], 4000),
    "rocket://web/token@chat.test/#night": (lambda sent: sent.json["text"], 1000),
    "json://hook.test/?format=markdown": (lambda sent: sent.json["message"], 32768),
    "json://hook.test/?format=html": (lambda sent: sent.json["message"], 32768),
    TELEGRAM: (lambda sent: sent.json["text"], 4096),
    f"{TELEGRAM}?format=markdown": (lambda sent: sent.json["text"], 4096),
    SLACK: (lambda sent: sent.json["attachments"][0]["text"], 35000),
    f"{SLACK}?blocks=yes": (lambda sent: sent.json["attachments"][0]["blocks"][1]["text"]["text"], 3000),
    "gchat://space/key/token": (lambda sent: sent.json["text"], 4000),
    "evolution://key@chat.test/night/5511999999999": (lambda sent: sent.json["text"], 32768),
    f"zulip://bot@acme/{'a' * 32}": (lambda sent: parse_qs(sent.body.decode())["content"][0], 10000),
}
WITH_ESCAPES, IN_HTML, WITHOUT_ESCAPES = list(SERVICES)[:5], list(SERVICES)[5:7], list(SERVICES)[7:]


def report(word, needs=1200):
    lines = [f"  scout: {(word * 400)[:400]} [i-{number:010}]" for number in range(needs)]
    return "\n".join([f"Needs you: {needs}", *lines, "", "Blind spots: 2"])


@pytest.fixture(scope="module")
def ntfy(tmp_path_factory):
    with serving_ntfy(tmp_path_factory.mktemp("ntfy")) as server:
        yield server


@pytest.fixture
def sent_to(monkeypatch):
    """Sends a notice and returns its request, which goes to loopback whichever host it names."""
    with Inbox() as inbox:
        real_send = HTTPAdapter.send

        def send_to_inbox(adapter, request, **_):
            request.url = inbox.url
            return real_send(adapter, request, timeout=30, proxies={})

        def sending(url, body, title=TITLE):
            (service,) = services_at(url)
            send(service, Notice(url, title, body, "warning", 30, frozenset([OWN_LINK])))
            (request,) = inbox.accepted
            inbox.accepted.clear()
            return request

        monkeypatch.setattr(HTTPAdapter, "send", send_to_inbox)
        yield sending


@pytest.mark.parametrize("script", SCRIPTS)
def test_ntfy_takes_a_report_of_any_length_in_any_script(ntfy, script):
    (service,) = services_at(ntfy.url(script))
    assert send(service, Notice("", f"{TITLE} {SCRIPTS[script] * 400}", report(SCRIPTS[script]), "info", 30))
    (message,) = ntfy.messages(script)
    first, *details, last, remark = message["message"].splitlines()
    assert message["title"].startswith(TITLE) and message["title"].endswith("...")
    assert (first, last) == ("Needs you: 1200", "Blind spots: 2")
    assert len(details) > 3 and all(re.search(r"\.\.\. \[i-\d{10}\]$", line) for line in details)
    assert remark == f"Cut short: {1200 - len(details):,} of 1,202 lines left out."


async def test_ten_long_lines_all_reach_ntfy_and_a_short_notice_is_left_as_it_is(ntfy, home):
    for body in (report("ошибка ", needs=10), f"*один* {OWN_LINK}\n\n  two"):
        await notify(home, ntfy.url("ten"), "ops-console: 10 failed", body, "warning", 60)
    long, short = (each["message"] for each in ntfy.messages("ten"))
    assert long.count("[i-") == 10 and long.endswith("\nCut short.")
    assert short == body


@pytest.mark.parametrize("url", SERVICES)
def test_a_long_report_fits_after_escaping_and_says_that_it_was_cut(sent_to, url):
    text_of, limit = SERVICES[url]
    text = text_of(sent_to(url, report('<я&"*🔥')))
    plain = html.unescape(text).replace("\\", "").replace("\xa0", " ")
    assert limit / 2 < len(text.encode()) <= limit
    assert "Needs you: 1200" in plain and plain.endswith("of 1,202 lines left out.")


def test_a_text_message_and_a_short_title_keep_the_count(sent_to):
    text = sent_to("seven://key/15551234567", report("ошибка ")).json["text"]
    assert len(text.encode()) <= 160 and text.startswith(TITLE) and "Cut short" in text
    topic = parse_qs(sent_to(f"zulip://bot@acme/{'a' * 32}", "Runs: 40").body.decode())["topic"][0]
    assert len(topic) <= 60 and topic.startswith("ops-console: 1,200 need you") and topic.endswith("...")


def test_neither_a_number_nor_an_address_is_cut_in_half():
    body = f"{'x' * 80} {OWN_LINK} {'y' * 200} [f-abc] {OWN_LINK}"
    cut = cut_to_fit("ran 1,200 times", body, lambda title, body: len(title) <= 10 and len(body) <= 160)
    assert cut == ("ran...", f"{'x' * 80}... [f-abc] {OWN_LINK}\nCut short.")


def hostile_text(sent_to, url):
    """Checks what holds for all services."""
    text = SERVICES[url][0](sent_to(url, f"scout: {HOSTILE} [f-abc] {OWN_LINK}", title="t"))
    plain = html.unescape(text).replace("\\", "")
    assert not re.search(r"@everyone|<[!@]\w|\]\(|://evil|evil\.test", plain) and OWN_LINK in plain
    return text


@pytest.mark.parametrize("url", WITH_ESCAPES)
def test_agent_text_stays_text_in_markdown(sent_to, url):
    line = hostile_text(sent_to, url).splitlines()[-1]
    (inline,) = MarkdownIt().enable("strikethrough").parseInline(line)
    assert {token.type for token in inline.children} == {"text"} and "||" not in line
    assert HOSTILE in "".join(token.content for token in inline.children).replace("\u200b", "")


@pytest.mark.parametrize("url", IN_HTML)
def test_agent_text_stays_text_in_html(sent_to, url):
    line = hostile_text(sent_to, url).splitlines()[-1]
    assert "<" not in line
    assert HOSTILE in html.unescape(line).replace("\u200b", "").replace("\xa0", " ")


@pytest.mark.parametrize("url", WITHOUT_ESCAPES)
def test_agent_text_holds_no_mark_for_a_service_that_has_no_escapes(sent_to, url):
    line = hostile_text(sent_to, url).splitlines()[-1]
    assert not re.search(r"[*`~]|\s\\?_", line) and "snake_case" in line.replace("\\", "")


async def test_a_failed_notice_gives_away_no_part_of_its_address(home):
    with Inbox() as inbox, pytest.raises(Undelivered, match=r"topic '\*\*\*'.*500"):
        inbox.status = 500
        await notify(home, f"ntfy://{inbox.address}/s3cret?mode=private", "title", "body", "warning", 60)
