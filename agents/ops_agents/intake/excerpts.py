"""Masks common secrets in a text, and cuts it to a limit. It imports only the standard library."""

import re
import string

MASK = "[masked]"
_CONTEXT = 300  # Masking looks this far past a cut, or a secret cut in two would not be recognised.
_IN_SECRETS = string.ascii_letters + string.digits + "+/=._~-"

_TOKENS = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic
    r"[sr]k_(?:live|test)_\w{16,}",  # Stripe
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}",
    r"xox[a-z]-[\w-]{10,}",  # Slack
    r"A[KS]IA[A-Z0-9]{16}",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}",  # Google
    r"(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|(?:pypi|xai)-[\w-]{40,}",
    r"eyJ[\w-]{8,}+\.[\w.-]{8,}",  # JSON Web Tokens
)
_NAMES = "password|passwd|secret|token|api_key|api-key|apikey|access_key|private_key"
_TOKEN_CUES = (
    "sk- k_live k_test ghp_ gho_ ghu_ ghs_ ghr_ _pat_ glpat- xox akia asia aiza ya29. "
    "hf_ npm_ gsk_ pypi- xai- eyj"
)
_QUOTE = r"""\\?["']"""
_VALUE = r"""(?<=["'])[^"'\\\n]{4,200}(?=\\?["'])|[^\s"'\\,;&]{4,}"""

# Each kind of secret has cues, in lower case, without which it cannot occur: looking for them is far
# quicker than the search itself. Group 1 is what stays.
_PATTERNS = (
    (["private key"], r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)"),
    (["private key"], r"()(?<![\w+/=\\\s])[\w+/=\\\s]{40,}+-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]*-----"),
    (_TOKEN_CUES.split(), rf"()(?:\b|(?<=\\n))(?:{'|'.join(_TOKENS)})"),
    (["bearer ", "basic "], r"(?i)(\bbearer |authorization\W{1,6}basic )[\w.~+/=-]{12,}"),
    (["--"], rf"(--(?:password|token|api-key|secret) )(?!-)(?:{_VALUE})"),
    (["@"], r"(://[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)"),
    (_NAMES.split("|"), rf"(?i)((?:{_NAMES})(?:_?key)?(?:{_QUOTE})? ?[=:] ?(?:{_QUOTE})?)(?:{_VALUE})"),
)
_SECRETS = [(cues, re.compile(pattern, re.ASCII)) for cues, pattern in _PATTERNS]


def mask(text: str) -> str:
    """The text without keys, tokens and passwords, and without halves of characters that cannot be sent."""
    lowered = text.lower()
    for cues, secret in _SECRETS:
        if any(map(lowered.__contains__, cues)):
            text = secret.sub(rf"\1{MASK}", text)
    return text if text.isascii() else text.encode(errors="replace").decode()


def excerpt(text: str, limit: int) -> str:
    """At most `limit` characters, masked: of a longer text, its start and its end."""
    half = (limit - 1) // 2
    if len(text) > limit + 2 * _CONTEXT:
        return f"{_beginning(text, half)}…{ending(text, half)}"
    text = mask(text)
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"


def ending(text: str, limit: int) -> str:
    """The last `limit` characters at most, masked."""
    part = text[-limit - _CONTEXT :]
    masked = mask(part)
    if len(masked) < len(part) < len(text):  # Masking has drawn the cut, and what it halved, into view.
        masked = masked.lstrip(_IN_SECRETS)
    return masked[-limit:]


def _beginning(text: str, limit: int) -> str:
    part = text[: limit + _CONTEXT]
    masked = mask(part)
    return (masked.rstrip(_IN_SECRETS) if len(masked) < len(part) else masked)[:limit]
