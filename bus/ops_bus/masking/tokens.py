"""Finds vendors' keys and other tokens, which show by their own letters what they are."""

import re
import string
from collections.abc import Iterator
from functools import cache

# Words and numbers, such as the name of a folder has.
_NO_WORDS = r"(?!(?:(?:v?\d{1,8}+|[A-Z]?[a-z]{1,19}+)(?:[-_]|\b)){2,30}+(?![\w-]))"
CERTAIN = (
    rf"sk-{_NO_WORDS}" r"(?=[\w-]{0,100}[A-Z])(?=[\w-]{0,100}\d)[\w-]{20,}",  # OpenAI, Anthropic
    r"[sr]k_(?:live|test)_\w{16,}|whsec_\w{24,}",  # Stripe
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}|gl(?:pat|rt|dt|ptt|cbt)-[\w-]{20,}",
    r"xox[a-z]-[\w-]{10,}|xapp-\d-[\w-]{20,}",  # Slack
    r"A[KS]IA[A-Z0-9]{16}",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"(?:hf|npm|gsk|r8|ntn|sbp|shp(?:at|ss|ca)|lin_api|do[opr]_v1)_[A-Za-z0-9]{30,}",
    r"(?:pplx|tvly)-[A-Za-z0-9]{30,}|(?:nvapi|tskey-[a-z]{3,6})-[\w-]{30,}",
    r"(?:glsa|lsv2_[ps][tk]|dckr_pat|sntry[su])_[\w-]{24,}|ATATT[\w-]{40,}|dapi[0-9a-f]{32}",
    r"hv[sbr]\.[A-Za-z0-9][\w-]{23,}|SG\.[\w-]{20,30}\.[\w-]{30,}",  # Vault, SendGrid
    r"AGE-SECRET-KEY-1\w{50,}|S[AOU][A-Z2-7]{56}\b",  # age, and the seeds of NATS
    r"eyJ(?<![\w-]-eyJ)[\w-]{8,}+\.[\w.-]{8,}",  # JSON Web Tokens
)
ALL = (
    *CERTAIN,
    rf"sk-{_NO_WORDS}[\w-]{{20,}}|(?:pypi|xai)-{_NO_WORDS}[\w-]{{40,}}",
)
# Before a token stands no letter, unless that ends an escape: `\n`, `%3D` or a colour code that is spelt out.
_EDGE = r"(?:\b|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\[[mK])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
_IN_WORDS = (string.ascii_letters + string.digits + "_.-").encode()
_AS_X = bytes(ord("x" if byte in _IN_WORDS else " ") for byte in range(256))
_LONG_WORD = re.compile(b"x" * 15 + b"x*")


def long_words(raw: bytes) -> list[tuple[int, int]]:
    """The only places at which a token can be."""
    return [word.span() for word in _LONG_WORD.finditer(raw.translate(_AS_X))]


def found_in(raw: bytes, words: list[tuple[int, int]], shapes: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    for word in words:
        for token in _any_of(shapes).finditer(raw, *word):
            yield token.span()


@cache
def _any_of(shapes: tuple[str, ...]) -> re.Pattern[bytes]:
    return re.compile(f"{_EDGE}(?:{'|'.join(shapes)})".encode())
