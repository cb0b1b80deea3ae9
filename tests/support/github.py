"""A local stand-in for GitHub's REST API for issues, with its limits, paging and errors.

It has no search, whose index lags, and it drops labels unless the token may push. Only the answer for a
single issue says who closed it. An issue's `id` is not its number. The list leaves out the
numbers in `unlisted`, as GitHub's does while it lags.
"""

import math
import re
import threading
import time
from collections import defaultdict
from datetime import datetime
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.web import Server

REPO, TOKEN = "acme/shop", "test-token"
WRITES_A_MINUTE, WRITES_AN_HOUR = 80, 500
FAULTS = ("bad_gateway", "hang_up", "answer_lost", "answer_late", "secondary_limit", "primary_limit")
PERSON, BOT = {"login": "ann", "type": "User"}, {"login": "stale[bot]", "type": "Bot"}
TOKEN_OWNER = {"login": "night-watch", "type": "User"}
_PATH = re.compile(rf"(/repos/{REPO}|/repositories/[12])/issues(?:/(\d+)(/comments)?)?")


class GitHub(Server):
    """`fault(request)` may name one of FAULTS. `too_soon` holds requests made against a rate limit."""

    def __init__(self):
        super().__init__()
        self.issues, self.too_soon, self.comments = [], [], defaultdict(list)  # Comments are by issue id.
        self.reasons = ["completed", "not_planned", "duplicate", "reopened"]
        self.fault = lambda request: None
        self.may_push, self.has_issues, self.renamed = True, True, False
        self.remaining, self.late_by, self.unlisted = 5000, 1.0, ()
        self._writes, self._banned, self._lock = [], (0, 0), threading.Lock()

    def toml(self):
        return f'[filing]\ngithub_url = "{self.url}"\ngithub_repo = "{REPO}"\ngithub_token = "{TOKEN}"\n'

    def fail_next_writes(self, *faults):
        left = list(faults)
        self.fault = lambda request: left.pop(0) if left and request.method != "GET" else None

    def add(self, title, body=None, **fields):
        number = len(self.issues) + 1
        issue = {"id": 9000 + number, "number": number, "title": title, "body": body, "state": "open"}
        issue |= {"state_reason": None, "html_url": f"{self.url}/{REPO}/issues/{number}", "labels": []}
        issue |= {"closed_by": None, "locked": False, "fate": ""}
        self.issues.append(issue | {"updated": time.time()} | fields)
        return self.issues[-1]

    def close(self, issue, reason="completed", by=PERSON):
        issue.update(state="closed", state_reason=reason, closed_by=by, updated=time.time())

    def reopen(self, issue):
        issue.update(state="open", state_reason="reopened", updated=time.time())

    def delete(self, issue):
        issue.update(fate="deleted")

    def transfer(self, issue):
        """To another repository, where it has another id."""
        issue.update(fate="transferred", id=issue["id"] + 50_000)

    def states(self):
        return [each["state_reason"] if each["state"] == "closed" else "open" for each in self.issues]

    def writes(self):
        return [each for each in self.requests if each.method != "GET"]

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
        if not _PATH.fullmatch(url.path):
            return 404, {"message": "Not Found"}, {}
        if self.renamed and url.path.startswith("/repos/"):
            moved = {"location": self.url + request.path.replace(f"/repos/{REPO}", "/repositories/1")}
            return 301 if request.method == "GET" else 307, {"message": "Moved Permanently"}, moved
        return None

    def _serve(self, request):
        self.remaining -= 1
        url = urlsplit(request.path)
        repo, number, comments = _PATH.fullmatch(url.path).groups()
        if request.method != "GET" and (refusal := self._count_write(request)):
            return refusal
        if not self.has_issues and (number or request.method != "GET"):
            return 410, {"message": "Issues are disabled for this repo"}, {}
        if not number:
            return self._list(url) if request.method == "GET" else self._create(request.json)
        if int(number) > len(self.issues) or self.issues[int(number) - 1]["fate"] == "discussion":
            return 404, {"message": "Not Found"}, {}
        issue = self.issues[int(number) - 1]
        if issue["fate"] == "deleted":
            return 410, {"message": "This issue was deleted"}, {}
        if issue["fate"] == "transferred" and repo != "/repositories/2":
            moved = {"location": f"{self.url}/repositories/2/issues/{number}"}
            return (404, {"message": "Not Found"}, {}) if comments else (301, {}, moved)
        if request.method == "GET":
            return self._page(url, self.comments[issue["id"]]) if comments else (200, issue, {})
        return (self._comment if comments else self._edit)(issue, request.json)

    def _count_write(self, request):
        for most, seconds in ((WRITES_A_MINUTE, 60), (WRITES_AN_HOUR, 3600)):
            if sum(at > time.time() - seconds for at in self._writes) >= most:
                self.too_soon.append(request)
                return self._limit(60)
        self._writes.append(time.time())
        return None

    def _invalid(self, fields):
        for field, is_bad in (
            ("title", not 0 < len(fields.get("title", "").strip()) <= 256),
            ("body", len(fields.get("body") or "") > 65536),
            ("state_reason", fields.get("state_reason") not in (None, *self.reasons)),
        ):
            if is_bad:
                errors = [{"resource": "Issue", "field": field, "code": "invalid"}]
                return 422, {"message": "Validation Failed", "errors": errors}, {}
        return None

    def _create(self, fields):
        labels = [{"name": name} for name in fields.get("labels", []) if self.may_push]
        return self._invalid(fields) or (
            201,
            self.add(fields["title"], fields.get("body"), labels=labels),
            {},
        )

    def _edit(self, issue, fields):
        if refusal := self._invalid(issue | fields):
            return refusal
        issue.update(
            {name: fields[name] for name in ("title", "body") if name in fields}, updated=time.time()
        )
        change = (issue["state"], fields.get("state"))  # The reason counts only if the state changes.
        if change == ("open", "closed"):
            self.close(issue, fields.get("state_reason") or "completed", TOKEN_OWNER)
        elif change == ("closed", "open"):
            self.reopen(issue)
        return 200, issue, {}

    def _comment(self, issue, fields):
        if issue["locked"] and not self.may_push:
            return 403, {"message": "Unable to create comment because issue is locked."}, {}
        self.comments[issue["id"]].append(comment := {"body": fields["body"], "user": TOKEN_OWNER})
        issue.update(updated=time.time())
        return 201, comment, {}

    def _list(self, url):
        query = dict(parse_qsl(url.query))
        since = datetime.fromisoformat(query.get("since", "1970-01-01T00:00:00Z")).timestamp()
        state = query.get("state", "open")
        found = [
            {name: value for name, value in each.items() if name != "closed_by"}
            for each in self.issues[::-1]
            if state in ("all", each["state"]) and each["updated"] >= since and not each["fate"]
            if each["number"] not in self.unlisted
        ]
        if query.get("sort") == "updated":
            found.sort(key=lambda each: -each["updated"])
        return self._page(url, found)

    def _page(self, url, found):
        query = dict(parse_qsl(url.query))
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        path = url.path.replace(f"/repos/{REPO}", "/repositories/1")
        link = f'<{self.url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return 200, found[(page - 1) * size : page * size], {"link": link} if page * size < len(found) else {}
