"""Legs on a platform that gives each invocation a few minutes and no shared disk.

A leg hands off by posting its token to the platform, which acknowledges at once and runs the next leg.
The checkpoint travels through the bus's object store. This small HTTP server stands in for the platform:

    export NATS_URL=... LEG_SECRET=...
    python serverless_legs.py 8001 http://127.0.0.1:8002 &
    python serverless_legs.py 8002 http://127.0.0.1:8001 &
    curl -H "Authorization: Bearer $LEG_SECRET" -d '' http://127.0.0.1:8001
"""

import hmac
import os
import sys
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

import ops_agents

PAGES = ["/", "/pricing", "/cart", "/checkout"]
BUDGET = os.environ.get("LEG_BUDGET", "2s")
AUTHORIZATION = f"Bearer {os.environ['LEG_SECRET']}"
MAX_TOKEN_BYTES = 64 * 1024


def check_site(token: str | None, platform: str) -> None:
    def start(token: str) -> None:
        httpx.post(platform, content=token, headers={"Authorization": AUTHORIZATION}).raise_for_status()

    with ops_agents.leg("site-check", scope="shop.example", budget=BUDGET, resume=token) as leg:
        checked = leg.checkpoint or []
        while leg.has_time():
            page = PAGES[len(checked)]
            time.sleep(0.5)  # Your model and tools go here.
            leg.tool("fetch", page, "200 OK")
            checked.append(page)
            if checked == PAGES:
                leg.done(f"Checked {', '.join(checked)}.")
                break
        else:
            leg.handoff(checked, start=start)


class Invocation(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        """An empty body begins a run; a token resumes one."""
        length = self.headers.get("Content-Length", "0")
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), AUTHORIZATION.encode()):
            return self.send_error(HTTPStatus.UNAUTHORIZED)
        if not length.isdecimal() or int(length) > MAX_TOKEN_BYTES:
            return self.send_error(HTTPStatus.BAD_REQUEST, "The body is not a token")
        token = self.rfile.read(int(length)).decode(errors="replace") or None
        # A leg that ran before the answer would keep its predecessor waiting, and die with its deadline.
        self.send_response(HTTPStatus.ACCEPTED)
        self.end_headers()
        return threading.Thread(target=check_site, args=(token, sys.argv[2])).start()


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Invocation).serve_forever()
