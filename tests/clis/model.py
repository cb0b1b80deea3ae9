"""A model server that plays a script, and knows the true turns and tokens."""

import json
import select
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ops_agents.clis.reader import OUR_PROMPT
from tests.clis.apis import Response, Tokens
from tests.clis.script import SUBTASK, Cut, Delegate, Error, Hold, Limit, Reply, Spell, Tool, shell


@dataclass(eq=False)
class Request:
    thread: str  # "main", "beside", "subagent", or "side" for a title, a router's question or a summary.
    model: str
    body: dict
    step: Reply | Error | Hold | Cut
    tokens: Tokens | None = None  # None unless it got a reply.
    at: float = field(default_factory=time.time)

    def mentions(self, text):
        return text in json.dumps(self.body, ensure_ascii=False)


class Model(ThreadingHTTPServer):
    def __init__(self, program, steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.program = program
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self._scripts = {"main": list(steps)}
        self._tasks = {SUBTASK: "subagent"}  # The thread of a request that holds one.
        self._lock = threading.Lock()
        self._next = None
        self.resets_at = 0  # Of the latest usage limit.
        self._lasts = None  # Says whether the script's first step, if it is one that lasts, is still on.
        self.hung_up = threading.Event()  # On a held request.
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def play(self, steps, cue=""):
        """Replaces the rest of the script, at the first request that mentions the cue."""
        self._next = cue, list(steps)

    def play_beside(self, task, steps):
        """A second script, for the requests that hold this task."""
        self._tasks[task], self._scripts["beside"] = "beside", list(steps)

    def is_holding(self):
        return any(isinstance(request.step, Hold) for request in self.requests)

    def replies(self, *threads):
        return [r for r in self.requests if r.tokens and (not threads or r.thread in threads)]

    def truth(self):
        by_model = {}
        for request in self.replies():
            by_model.setdefault(request.model, []).append(request.tokens)
        return {
            "turns": len(self.replies("main")),
            "subagent_turns": len(self.replies("subagent")),
            "tokens": total(request.tokens for request in self.replies())._asdict(),
            "tokens_by_model": {model: total(tokens)._asdict() for model, tokens in by_model.items()},
            "requests": [
                {"thread": r.thread, "model": r.model, "tokens": r.tokens and r.tokens._asdict()}
                for r in self.requests
            ],
        }

    def answer(self, path, body, hung_up):
        """None if the connection is to be closed without a word."""
        api = self.program.api
        if not api.path.match(path):
            return Response(404, {"error": {"type": "not_found_error", "message": "Not found"}})
        request, number = self._take_step(path, body)
        if isinstance(hold := request.step, Hold):
            if hung_up(hold.seconds):
                self.hung_up.set()
                return None
            request.step = hold.then
        if isinstance(request.step, Error):
            return api.error(request.step)
        if isinstance(cut := request.step, Cut):
            return cut.reply and api.reply(path, body, cut.reply, [], Tokens())._replace(is_cut=True)
        reply = request.step
        for delegate in (call for call in reply.calls if isinstance(call, Delegate)):
            self._scripts["subagent"] = list(delegate.steps)
        calls = [self.program.tool_call(call, body) for call in reply.calls]
        request.tokens = tokens_of(api, number, reply.context)
        return api.reply(path, body, reply, calls, request.tokens)

    def _take_step(self, path, body):
        api = self.program.api
        with self._lock:
            if aside := self.program.side_reply(body):
                thread, step = "side", Reply(aside)
            else:
                prompts = "".join(api.prompts(body))
                thread = next((name for task, name in self._tasks.items() if task in prompts), "main")
                if self._next and self._next[0] in json.dumps(body):
                    self._scripts["main"], self._next = self._next[1], None
                step = self._next_step(self._scripts[thread], body)
            self.requests.append(Request(thread, api.model(path, body), body, step))
            return self.requests[-1], len(self.requests)

    def _next_step(self, script, body):
        """The model waits for a tool that is not yet offered, since an MCP server may be slow to start."""
        while isinstance(step := script[0], Limit | Spell):
            self._lasts = self._lasts or self._begin(step, body)
            if self._lasts(body):
                return step.step if isinstance(step, Spell) else Error(429, True, resets_at=self.resets_at)
            self._lasts = None
            script.pop(0)
        wanted = [call.name for call in getattr(script[0], "calls", ()) if isinstance(call, Tool)]
        if not all(self.program.offered(name, body) for name in wanted):
            return shell("sleep 2")
        return script.pop(0) if len(script) > 1 else script[0]

    def _begin(self, step, first):
        if isinstance(step, Spell):
            return lambda body: _resumes_in(body) <= _resumes_in(first)
        self.resets_at = int(time.time()) + step.seconds
        return lambda body: time.time() < self.resets_at


def _resumes_in(body):
    return json.dumps(body).count(OUR_PROMPT)


def tokens_of(api, number, context=0):
    """No two replies cost the same, so one that is lost cannot be made up for by one that counts twice."""
    return Tokens(
        input=1200 + 37 * number + context,
        output=150 + 11 * number,
        cache_read=4000 + 501 * number,
        cache_write=300 + 13 * number if api.writes_cache else 0,
    )


def total(tokens):
    return Tokens(*map(sum, zip(*tokens, strict=True)))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        with suppress(ConnectionError):
            if response := self.server.answer(self.path, body, self._hung_up):
                self._send(response)

    do_GET = do_HEAD = do_POST

    def _hung_up(self, seconds):
        """A client sends nothing after its request, so all that can be read is the end of the connection."""
        return bool(select.select([self.connection], [], [], seconds)[0])

    def _send(self, response):
        streamed = isinstance(response.body, list)
        data = ("".join(map(_event, response.body)) if streamed else json.dumps(response.body)).encode()
        kind = "text/event-stream" if streamed else "application/json"
        self.send_response(response.status)
        for name, value in (response.headers | {"Content-Type": kind, "Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if response.is_cut else data)

    def log_message(self, *args):
        pass


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
