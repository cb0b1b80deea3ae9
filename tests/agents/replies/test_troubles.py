"""Whose trouble an error is."""

import pytest

from ops_agents.replies.troubles import trouble_in, trouble_printed

NOW = 1_800_000_000

OF_A_CLI = {
    "Invalid API key · Please run /login": "key",
    "OAuth token has expired. Please obtain a new token or refresh your existing token.": "key",
    "Credit balance is too low": "key",
    "unexpected status 403 Forbidden, url: http://127.0.0.1:503/v1/responses": "key",
    "API Error: 500 Internal server error": "outage",
    "API Error: Connection error.": "outage",
    "API Error: Unable to connect to API (ECONNRESET)": "outage",
    "API Error: Connection dropped. Check the gateway set in ANTHROPIC_BASE_URL, then try again.": "outage",
    "[API Error: terminated]": "outage",
    "The sandbox was terminated": None,
    "You've hit your 5-hour limit": "outage",
    "Request timed out": "outage",
    "API Error: API returned an empty or malformed response (HTTP 200)": "outage",
    "stream disconnected before completion: error sending request for url (http://host/v1)": "outage",
    "We're currently experiencing high demand, which may cause temporary errors.": "outage",
    "[API Error: exception TypeError: fetch failed sending request]": "outage",
    "You exceeded your current quota, please check your plan and billing details.": "outage",
    "You've hit your limit": "outage",
    "stream disconnected before completion: Incomplete response returned, reason: content_filter": "refusal",
    "Prompt is too long": None,
    "The response exceeded the 500 output token maximum": None,
    "unexpected status 400 Bad Request, url: http://127.0.0.1:401/v1": None,
    "": None,
}
OF_ANY_COMMAND = {
    "anthropic.AuthenticationError: Error code: 401 - invalid x-api-key (agent.py:503)": "key",
    "RateLimitError: Error code: 429 - {'code': 'insufficient_quota'} (agent.py:12)": "key",
    "RateLimitError: Error code: 429 - Too many requests (agent.py:401)": "outage",
    "OverloadedError: Error code: 529 - Overloaded (agent.py:9)": "outage",
    "APIConnectionError: Connection error. (agent.py:9)": "outage",
    "ModelHTTPError: status_code: 503, model_name: gpt-5 (agent.py:9)": "outage",
    "The model refused.": "refusal",
    "ClientError: 429 RESOURCE_EXHAUSTED. You exceeded your current quota (agent.py:9)": "outage",
    "ServerError: 503 UNAVAILABLE. The model is overloaded. (agent.py:9)": "outage",
    "HTTPError: 529 Server Error for url: https://api.anthropic.com/v1/messages": "outage",
    "Credit balance is too low": "key",
    "RuntimeError: Usage limit reached (agent.py:9)": "outage",
    "AssertionError: tests/test_anthropic_proxy.py: expected 200, got status 401": None,
    "FAILED tests/test_openai.py::test_rate_limit - openai.RateLimitError: slow down": None,
    "cp: error writing '/srv/openai-proxy/x': Disk quota exceeded": None,
    "BadRequestError: Error code: 400 - max_tokens is too large (agent.py:9)": None,
    "psql: error: connection to server failed: Connection refused": None,
    "curl: (22) The requested URL returned error: 503": None,
    "cp: error writing 'a': Disk quota exceeded": None,
    "FAILED tests/test_rate_limit.py::test_429 - assert 200 == 429": None,
}


@pytest.mark.parametrize("error", OF_A_CLI)
def test_the_error_of_a_cli(error):
    assert trouble_in(error, NOW, is_of_a_model=True) == (OF_A_CLI[error] and (OF_A_CLI[error], None))


@pytest.mark.parametrize("error", OF_ANY_COMMAND)
def test_any_other_command_must_name_a_provider(error):
    assert trouble_in(error, NOW) == (OF_ANY_COMMAND[error] and (OF_ANY_COMMAND[error], None))


LIMITS = [
    f"Claude AI usage limit reached|{NOW + 7200}",
    "ERROR: You've hit your usage limit. Try again in 2 hours.",
    "You're out of extra usage · resets 10am (UTC)",
    "5-hour limit reached ∙ resets 10am (UTC)",
]


@pytest.mark.parametrize("error", LIMITS)
def test_a_limit_has_a_reset_even_if_a_script_prints_more(error):
    assert trouble_in(error, NOW) == ("limit", NOW + 7200)
    assert trouble_printed(f"{error}\nERROR: the agent failed", NOW) == ("limit", NOW + 7200)


def test_an_error_that_an_sdk_has_logged_earlier_may_have_passed():
    assert trouble_printed("openai.RateLimitError: Error code: 429\nKeyError: 'id'", NOW) is None
