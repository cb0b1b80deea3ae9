"""A local stand-in for GitHub's REST API for issues, with its limits, paging and errors.

It has no search, whose index lags, and it drops labels unless the token may push.
"""

import math
import threading
import time
from datetime import datetime
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.web import Server

REPO, TOKEN = "acme/shop", "test-token"
WRITES_A_MINUTE, WRITES_AN_HOUR = 80, 500
FAULTS = ("bad_gateway", "hang_up", "answer_lost", "answer_late", "secondary_limit", "primary_limit")


class GitHub(Server):
    """`fault(request)` may name one of FAULTS. `too_soon` holds requests made against a rate limit."""

    def __init__(self):
        super().__init__()
        self.issues, self.too_soon = [], []
        self.fault = lambda request: None
        self.may_push, self.has_issues, self.renamed = True, True, False
        self.remaining, self.late_by = 5000, 1.0
        self._writes, self._banned, self._lock = [], (0, 0), threading.Lock()

    def toml(self):
        return f'[filing]\ngithub_url = "{self.url}"\ngithub_repo = "{REPO}"\ngithub_token = "{TOKEN}"\n'

    def fail_next_writes(self, *faults):
        left = list(faults)
        self.fault = lambda request: left.pop(0) if left and request.method == "POST" else None

    def add(self, title, body=None, **fields):
        number = len(self.issues) + 1
        issue = {"id": 9000 + number, "number": number, "title": title, "body": body, "state": "open"}
        issue |= {"state_reason": None, "html_url": f"{self.url}/{REPO}/issues/{number}", "labels": []}
        self.issues.append(issue | {"updated": time.time()} | fields)
        return self.issues[-1]

    def close(self, issue, reason="completed"):
        issue.update(state="closed", state_reason=reason, updated=time.time())

    def answer(self, request):
        with self._lock:
            fault = self.fault(request)
            answer = self._fail(request, fault) or self._refuse(request) or self._serve(request)
        if fault == "answer_late":
            time.sleep(self.late_by)
        if fault in ("hang_up", "answer_lost"):
            return None
        status, data, headers = answer
        return status, data, {"x-ratelimit-limit": 5000, "x-ratelimit-remaining": self.remaining} | headers

    def _fail(self, request, fault):
        now, (since, until) = time.time(), self._banned
        if since + 0.5 < now < until:  # One that was already on its way is not to blame.
            self.too_soon.append(request)
        if fault == "secondary_limit":
            return self._limit(1)
        if fault == "primary_limit":
            self._banned = (now, math.ceil(now + 1))
            headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": self._banned[1]}
            return 403, {"message": "API rate limit exceeded for user ID 1."}, headers
        return (502, "<html>Bad Gateway</html>", {}) if fault in ("bad_gateway", "hang_up") else None

    def _limit(self, seconds):
        self._banned = (time.time(), time.time() + seconds)
        return 429, {"message": "You have exceeded a secondary rate limit."}, {"retry-after": seconds}

    def _refuse(self, request):
        url = urlsplit(request.path)
        if "user-agent" not in request.headers:
            return 403, {"message": "Please make sure your request has a User-Agent header"}, {}
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}, {}
        if url.path not in (f"/repos/{REPO}/issues", "/repositories/1/issues"):
            return 404, {"message": "Not Found"}, {}
        if self.renamed and url.path.startswith("/repos/"):
            moved = {"location": f"{self.url}/repositories/1/issues?{url.query}"}
            return 301 if request.method == "GET" else 307, {"message": "Moved Permanently"}, moved
        return None

    def _serve(self, request):
        self.remaining -= 1
        if request.method == "GET":
            return self._list(dict(parse_qsl(urlsplit(request.path).query)))
        for most, seconds in ((WRITES_A_MINUTE, 60), (WRITES_AN_HOUR, 3600)):
            if sum(at > time.time() - seconds for at in self._writes) >= most:
                self.too_soon.append(request)
                return self._limit(60)
        self._writes.append(time.time())
        return self._create(request.json)

    def _create(self, fields):
        if not self.has_issues:
            return 410, {"message": "Issues are disabled for this repo"}, {}
        title, body = fields.get("title", ""), fields.get("body")
        for field, is_bad in (
            ("title", not 0 < len(title.strip()) <= 256),
            ("body", len(body or "") > 65536),
        ):
            if is_bad:
                errors = [{"resource": "Issue", "field": field, "code": "invalid"}]
                return 422, {"message": "Validation Failed", "errors": errors}, {}
        labels = [{"name": name} for name in fields.get("labels", []) if self.may_push]
        return 201, self.add(title, body, labels=labels), {}

    def _list(self, query):
        since = datetime.fromisoformat(query.get("since", "1970-01-01T00:00:00Z")).timestamp()
        state = query.get("state", "open")
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        found = [
            each for each in self.issues[::-1] if state in ("all", each["state"]) and each["updated"] >= since
        ]
        link = f'<{self.url}/repositories/1/issues?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return 200, found[(page - 1) * size : page * size], {"link": link} if page * size < len(found) else {}
