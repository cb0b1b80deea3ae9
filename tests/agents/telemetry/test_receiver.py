"""The endpoint over real HTTP: the specification's responses, and refusals that name their cause."""

import gzip
import json
import socket
import zlib

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess

from ops_agents.telemetry.dialects.spans import read_span
from ops_agents.telemetry.otlp import receiver
from ops_agents.telemetry.otlp.decoding import MAX_BODY_BYTES, MAX_RECORDS, MAX_SHORT_FIELDS, decode
from ops_agents.telemetry.otlp.receiver import Receiver
from ops_agents.telemetry.otlp.records import RawEvent, RawSpan, Refusal
from ops_agents.telemetry.otlp.request import JSON, PROTOBUF
from ops_bus.config.file import BadConfig, parse_config
from tests.support.processes import eventually
from tests.support.telemetry import Trace, encoded, export, pulse

TOKEN = "a-token-for-tests"
BODY = export(Trace().chat("It works."))


class Recipient:
    def __init__(self):
        self.spans, self.refusals = [], []

    def take(self, request):
        self.spans += [span for each in request.exports() for span in each.spans]

    def note_refusal(self, refused):
        self.refusals.append(refused)


@pytest.fixture(scope="module")
def served():
    listener, recipient = socket.create_server(("127.0.0.1", 0)), Recipient()
    url, server = f"http://127.0.0.1:{listener.getsockname()[1]}", Receiver(listener, recipient, token=TOKEN)
    with httpx.Client(
        base_url=url, headers={"authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60
    ) as client:
        yield client, recipient
    server.close()


@pytest.fixture
def recipient(served):
    served[1].spans.clear()
    return served[1]


@pytest.fixture
def post(served, recipient):
    def post(content, kind=PROTOBUF, path="/v1/traces", method="POST", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return served[0].request(method, path, content=content, headers={"content-type": kind} | headers)

    return post


def cause_in(response):
    is_json = response.headers["content-type"] == JSON
    return (
        response.json()["message"]
        if is_json
        else ExportTracePartialSuccess.FromString(response.content).error_message
    )


@pytest.mark.parametrize(("kind", "answer"), [(JSON, b"{}"), (PROTOBUF, b"")])
@pytest.mark.parametrize("packing", ["identity", "gzip", "deflate"])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_request_is_answered_in_its_own_encoding(post, recipient, kind, answer, packing, is_chunked):
    body = {"identity": bytes, "gzip": gzip.compress, "deflate": zlib.compress}[packing](encoded(BODY, kind))
    response = post(
        iter([body[:9], body[9:]]) if is_chunked else body, f"{kind}; charset=utf-8", content_encoding=packing
    )
    assert (response.status_code, response.headers["content-type"], response.content) == (200, kind, answer)
    assert [span.attributes["gen_ai.usage.input_tokens"] for span in recipient.spans] == [1000]


def test_both_encodings_give_the_same_span():
    (one,), (other,) = (
        decode("traces", encoded(BODY, kind), is_json=kind == JSON)[0] for kind in (JSON, PROTOBUF)
    )
    assert (one.resource, list(one.spans)) == (other.resource, list(other.spans))


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/metrics", encoded(pulse(1e9), PROTOBUF)), ("/v1/logs", b"")]
)
def test_the_other_signals_are_taken(post, path, body):
    assert post(body, path=path).status_code == 200


def field(number, content):
    size, length = len(content), bytearray()
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + content


def deep_protobuf():
    value = b""
    for _ in range(200):
        value = field(5, field(1, value))
    return field(1, field(1, field(1, field(2, value))))


def empty_spans(count):
    return field(1, field(2, b"\x12\x00" * count))


BAD = {
    "not protobuf": (lambda: b"\xff\xff\xff", {}, 400, "not valid protobuf"),
    "cut short": (lambda: encoded(BODY, PROTOBUF)[:-9], {}, 400, "not valid protobuf"),
    "not JSON": (lambda: b'{"resourceSpans": [', {"kind": JSON}, 400, "not valid OTLP JSON"),
    "wrong shape": (lambda: b'{"resourceSpans": 7}', {"kind": JSON}, 400, "$.resourceSpans"),
    "no ids": (lambda: empty_spans(1), {}, 400, "ids are malformed"),
    "deep protobuf": (deep_protobuf, {}, 400, "nested too deeply"),
    "deep JSON": (lambda: b"[" * 100_000, {"kind": JSON}, 400, "nested too deeply"),
    "not gzip": (lambda: b"plain", {"content_encoding": "gzip"}, 400, "not valid gzip"),
    "half a gzip": (
        lambda: gzip.compress(b"x" * 999)[:-9],
        {"content_encoding": "gzip"},
        400,
        "ended before",
    ),
    "bomb": (
        lambda: gzip.compress(bytes(MAX_BODY_BYTES + 1), 1),
        {"content_encoding": "gzip"},
        413,
        "64 MiB",
    ),
    "large": (lambda: bytes(MAX_BODY_BYTES + 1), {}, 413, "64 MiB"),
    "large in chunks": (lambda: iter([bytes(2**20)] * 65), {}, 413, "64 MiB"),
    "many spans": (lambda: empty_spans(MAX_RECORDS + 1), {}, 413, "50,000 spans"),
    "many fields": (lambda: empty_spans(MAX_SHORT_FIELDS), {}, 413, "too many fields"),
    "other signal": (lambda: encoded(BODY, JSON), {"kind": JSON, "path": "/v1/logs"}, 400, "/v1/traces"),
    "brotli": (bytes, {"content_encoding": "br"}, 415, "'br'"),
    "text": (bytes, {"kind": "text/plain"}, 415, "Content-Type"),
    "path": (bytes, {"path": "/traces"}, 404, "/v1/traces"),
    "method": (bytes, {"method": "PUT"}, 405, "POST"),
    "no token": (bytes, {"authorization": ""}, 401, "token"),
    "wrong token": (bytes, {"authorization": f"Bearer {TOKEN}x"}, 401, "token"),
    "web page": (bytes, {"origin": "https://shop.example"}, 403, "web pages"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_request_is_refused_with_its_cause(post, recipient, name):
    body, options, status, cause = BAD[name]
    response = post(body(), **options)
    assert (response.status_code, recipient.spans) == (status, [])
    assert cause in cause_in(response)
    assert post(encoded(BODY, PROTOBUF)).status_code == 200
    assert cause in recipient.refusals[-1].cause


@pytest.mark.parametrize(
    ("sender", "is_a_loss"), [("OTel-OTLP-Exporter-Python/1.46", True), ("curl/8", False)]
)
def test_only_an_exporters_refused_request_is_a_loss(post, recipient, sender, is_a_loss):
    post(b"\xff", user_agent=sender)
    post(b"")
    assert recipient.refusals[-1].is_a_loss is is_a_loss


def test_one_malformed_span_costs_the_others_nothing(post, recipient):
    trace = Trace()
    response = post(encoded(export(trace.chat("It works."), trace.span({}) | {"spanId": ""}), JSON), JSON)
    assert (response.json()["partialSuccess"]["rejectedSpans"], len(recipient.spans)) == ("1", 1)


def test_a_null_in_json_is_an_absent_field(post, recipient):
    span = Trace().chat('It says "this": null.') | {
        "events": None,
        "flags": None,
        "status": {"message": None},
    }
    assert post(encoded(export(span), JSON), JSON).status_code == 200
    assert '\\"this\\": null' in recipient.spans[0].attributes["gen_ai.output.messages"]


def connected(served):
    return socket.create_connection(("127.0.0.1", served[0].base_url.port))


def test_grpc_is_told_from_other_noise(served, recipient):
    with connected(served) as connection:
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        eventually(
            lambda: any("http/protobuf" in each.cause and each.is_a_loss for each in recipient.refusals)
        )


def test_a_connection_that_sends_no_request_is_closed(served, monkeypatch):
    monkeypatch.setattr(receiver, "BEGIN_WITHIN", 0.05)
    with connected(served) as idle:
        idle.sendall(b"POST /v1/tra")
        assert idle.recv(1) == b""


def test_senders_that_stall_hold_a_bounded_memory_and_are_let_go(served, post, monkeypatch):
    monkeypatch.setattr(receiver, "MAX_WAITING_BYTES", 1000)
    monkeypatch.setattr(receiver, "READ_WITHIN", 1.5)
    head = f"POST /v1/traces HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: {JSON}\r\n"
    with connected(served) as stalled:
        stalled.sendall(f"{head}Content-Length: 999\r\n\r\n".encode() + b" " * 900)
        busy = post(b"{}" + b" " * 1000, JSON)
        assert (busy.status_code, busy.headers["retry-after"]) == (503, "1")
        assert b" 408 " in stalled.recv(999)
    assert post(b"{}" + b" " * 900, JSON).status_code == 200


@given(st.binary(max_size=8), st.integers(0, 600), st.sampled_from([JSON, PROTOBUF]))
def test_damage_anywhere_is_a_refusal_or_a_span(noise, at, kind):
    whole = encoded(BODY, kind)
    try:
        exports, _ = decode("traces", whole[:at] + noise + whole[at + len(noise) :], is_json=kind == JSON)
        assert len([read_span(span, "p") for each in exports for span in each.spans]) <= 1
    except Refusal as refusal:
        assert refusal.status == 400


NAMES = "role parts content type text tool_calls function name id message choices tool tool_call"
WORDS = st.sampled_from(NAMES.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
KEYS = """
    gen_ai.input.messages gen_ai.output.messages gen_ai.response.id gen_ai.response.finish_reasons
    input.value output.value gen_ai.usage.input_tokens gen_ai.usage.cost gen_ai.tool.name final_result
    gen_ai.tool.call.arguments llm.output_messages.0.message.content llm.output_messages.0.message.tool_calls
    llm.output_messages.0 llm.input_messages.0.message.contents.0 llm.input_messages.². error.type
    exception.message message content
"""


@given(
    st.sampled_from(["chat", "execute_tool", "invoke_agent"]),
    st.dictionaries(st.sampled_from(KEYS.split()), VALUES | VALUES.map(json.dumps), min_size=5),
    st.sampled_from([None, ""]),
    st.booleans(),
)
def test_attributes_of_any_type_are_read(operation, values, error, has_lost):
    events = [RawEvent(name, values) for name in ("gen_ai.choice", "gen_ai.tool.message", "exception")]
    raw = RawSpan(
        "t", "s", "", "span", "", 1, 2, values | {"gen_ai.operation.name": operation}, events, error, has_lost
    )
    assert read_span(raw, "p").role != "other"


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "192.0.2.7", "night.example"])
def test_beyond_loopback_a_token_is_required(host):
    with pytest.raises(BadConfig, match="set token"):
        parse_config(f'[otlp]\nlisten = "{host}:4318"')
    assert parse_config(f'[otlp]\nlisten = "{host}:4318"\ntoken = "{TOKEN}"').otlp.token == TOKEN
