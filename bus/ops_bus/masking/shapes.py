"""Finds secrets by their shape, or by what stands before them.

Each pattern begins with plain letters and is tried only if the text has them, which is far quicker than one
large pattern. Every repeat is bounded or gives nothing back, so the time is linear in the text.
"""

import re
import string
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

Span = tuple[int, int]

_CERTAIN_TOKENS = (
    r"sk-(?=[\w-]{0,100}[A-Z])(?=[\w-]{0,100}\d)[\w-]{20,}",  # OpenAI, Anthropic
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
_ALL_TOKENS = (
    *_CERTAIN_TOKENS,
    r"(?:sk-[\w-]{20}|(?:pypi|xai)-[\w-]{40})[\w-]*",
)
# Before a token stands no letter, unless that ends an escape: `\n`, `%3D` or a colour code that is spelt out.
_EDGE = r"(?:\b|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\[[mK])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
_IN_WORDS = (string.ascii_letters + string.digits + "_.-").encode()
_AS_X = bytes(ord("x" if byte in _IN_WORDS else " ") for byte in range(256))
_LONG_WORD = re.compile(b"x" * 15 + b"x*")

_QUOTE = r"""\\{0,3}["']"""
_BARE = r"""[^\s"'\\,;&]"""
_VALUE = rf"""((?<=["'])[^"'\\\n]{{4,200}}(?=\\{{0,3}}["'])|{_BARE}{{4,}})"""
_GAP = r"(?:[ \t]|\\t){0,80}+"
_LINE = r"(?:\r?\n|(?:\\r)?\\n)"
_IS = rf"(?:{_QUOTE})? ?[=:] ?(?:{_QUOTE})?"
_IS_LOOSELY = rf"(?:{_QUOTE})?[\]*`]{{0,2}}{_GAP}(?:=>|:=|\?=|[=:]|%3d)\*{{0,2}}{_GAP}(?:b?{_QUOTE}|`)?"
_IS_BELOW = (  # A block of YAML, or the `value` that follows a `name`, as in Kubernetes.
    rf"(?:: [|>]-?{_LINE}|(?:{_QUOTE})?,?{_LINE}?{_GAP}(?:{_QUOTE})?value(?:{_QUOTE})?:){_GAP}(?:{_QUOTE})?"
)
_SUFFIX = r"(?:[_-]?(?:access[_-]?)?key)?(?:[_-]?(?:base|data|string|value|\d\d?))?"
_KINDS_OF_KEY = (
    "api access private secret account signing encryption auth license master client subscription app"
)
_NAME = r"[a-z0-9_.-]"

_CODE = re.compile(
    rb"[$<{(\[*%`=:-]|.*[(\[]|[a-z_]\w*(?:\.[a-z_]+)+\W*$|.*(?:pass(?:w|$)|secret$|token$|key$)[a-z_]*\W*$"
    rb"|(?:none|null|true|false|undefined|string|option|flag|argument|parameter|required|value)s?\W*$"
)
_PATH = re.compile(rb"[~.]*/[a-z._-]+/|\w+://")


def _is_any(value: bytes) -> bool:
    return True


def _is_literal(value: bytes) -> bool:
    """Not a placeholder, and not code that only says where the secret is."""
    return not _CODE.match(value[:100]) or (value[:1] != b"[" and _is_random(value))


def _is_random(value: bytes) -> bool:
    """For a name that ordinary things have too: letters and digits in one long stretch."""
    if _PATH.match(value) or b"(" in value or value.startswith((b"$", b"<", b"{")):
        return False
    stretches = re.findall(rb"[a-z0-9+/!@#$%^*]{8,}", value[:200])
    return any(not each.isdigit() and re.search(rb"\d.*\d", each) for each in stretches)


def _is_long_and_random(value: bytes) -> bool:
    return len(value) >= 16 and _is_random(value)


class _Rule(NamedTuple):
    """A pattern for text in lower case. Its one group is the secret, if `accepts` agrees."""

    pattern: str
    accepts: Callable[[bytes], bool] = _is_any
    needs: str = ""  # Besides the cue under which it is listed.


def _given_to(name: str, accepts: Callable[[bytes], bool] = _is_literal) -> list[_Rule]:
    """The ways in which files, tables and command lines give a value to a name that ends so."""
    return [
        _Rule(rf"{name}{_SUFFIX}(?:{_IS_LOOSELY}|{_IS_BELOW}){_VALUE}", accepts),
        _Rule(rf"{name}{_SUFFIX}>([^\s<]{{4,200}})</", accepts, "</"),
        _Rule(rf"--(?!-){_NAME}{{0,40}}?{name} {_GAP}(?:{_QUOTE})?{_VALUE}", accepts, "--"),
    ]


def _always(name: str) -> list[_Rule]:
    """For a name that means a secret. Such a value may also hold the marks at which others end."""
    named = rf"{name}(?:_?key)?"
    return [
        _Rule(rf"{named}{_IS}{_VALUE}"),
        _Rule(rf"""{named}(?:\\")?{_GAP}[=:]{_GAP}\\"([^"\\\n]{{4,400}}+)\\\"""", _is_literal, '\\"'),
        _Rule(rf"""{named}=((?!["'])[^\s\\]{{4,200}}+)(?<![,;"'}}\])])(?={_LINE}|\Z)""", _is_one_value, "="),
        _Rule(
            rf"""{named}"?{_GAP}[=:]{_GAP}"((?:[^"\\\n]|\\.){{4,400}}+)"(?=[\s,;}})]|\Z)""", _is_literal, '"'
        ),
        _Rule(
            rf"{name}{_SUFFIX}(?: is| was)?[ \t|?]{{1,80}}+(?:{_QUOTE}|`)?([\w+/=.~!@#-]{{12,}})", _is_random
        ),
    ]


def _is_one_value(value: bytes) -> bool:
    """Not `x&page=2`, whose first part another rule takes."""
    return not re.search(rb"[&;,][\w-]+=|\[masked]", value)


def _after(program: str, option: str) -> _Rule:
    return _Rule(rf"{program}\b[^\n|;&]{{0,200}}? {option}(?:{_QUOTE})?{_VALUE}", _is_literal)


_KEY_LINE = "private key[a-z ]{0,20}-----"
_URL_PASSWORD = _Rule(r"""://[^\s/:@]{0,100}+:([^\s/@]{1,200}+(?:@[^\s/@"',]{1,100}+(?=@)){0,5})@""")

_RULES: dict[str, list[_Rule]] = {
    "pass": [
        *_always("pass(?:word|wd)"),
        *_given_to("pass(?:word|wd|phrase)"),
        *_given_to("pass(?<=[_.-]pass)"),
        _Rule(rf"pass(?<![a-z_.-]pass){_IS_LOOSELY}{_VALUE}", _is_random),
        _Rule(rf"--password (?!-){_VALUE}", needs="--"),
        _Rule(rf"login \S{{1,100}}+\s{{1,20}}password {_VALUE}", _is_literal, "login "),  # .netrc
        _Rule(r"(?:with|encrypted|login) password '([^'\n]{4,200})'", needs="password '"),
        _Rule(rf"sshpass -p ?(?:{_QUOTE})?{_VALUE}", _is_literal, "sshpass"),
    ],
    "pwd": [_Rule(rf"pwd(?<!oldpwd){_IS_LOOSELY}(?![/~.]|[a-z]:){_VALUE}", _is_literal)],
    "secret": [*_always("secret"), *_given_to("secret"), _Rule(rf"--secret (?!-){_VALUE}", needs="--")],
    "token": [*_always("token"), *_given_to("token"), _Rule(rf"--token (?!-){_VALUE}", needs="--")],
    "key": [
        *_always("(?:api[_-]?|access_|private_)key"),
        *_given_to(f"(?:{'|'.join(_KINDS_OF_KEY.split())})[_ -]?key"),
        _Rule(rf"key(?<=[?&_]key)=(?:{_QUOTE})?{_VALUE}", _is_long_and_random, "key="),
        _Rule(rf"--api-key (?!-){_VALUE}", needs="--"),
        _Rule(
            r"(-----begin [a-z ]{0,30}private key(?s:.*?)(?:-----end [a-z ]{0,50}-----|\Z))",
            needs="private key",
        ),
        _Rule(
            rf"(?<![\w+/=\\\s])([\w+/=\\\s]{{40,}}+-----end [a-z ]{{0,30}}{_KEY_LINE})", needs="private key"
        ),
    ],
    "credential": _given_to("credentials?", _is_random),
    "auth": [
        *_given_to("auth", _is_random),
        _Rule(r"authorization\W{1,6}basic ([\w.~+/=-]{12,})"),
        _Rule(rf"authorization{_IS_LOOSELY}(?:basic|bearer|token|bot|api-?key) ({_BARE}{{6,}})", _is_literal),
        _Rule(rf"authorization{_IS_LOOSELY}(?:[a-z]{{2,12}} )?({_BARE}{{12,}})", _is_random),
    ],
    "bearer": [_Rule(r"bearer(?:(?<!\wbearer) |%20)([\w.~+/=-]{12,})")],
    "cookie": [
        _Rule(
            rf"""cookie{_IS_LOOSELY}({_NAME}{{1,80}}+=(?:[^\s"'\\;]++|; ?(?={_NAME}{{1,80}}+=)){{1,100}})"""
        ),
        _Rule(rf"--cookie (?:{_QUOTE})?{_NAME}{{1,80}}+={_VALUE}", needs="--"),
    ],
    "@": [
        _URL_PASSWORD._replace(needs="://"),
        _Rule(r"://([\w%.~+=-]{16,200}+)(?::[^\s/@]{0,200}+)?@", _is_random, "://"),
        _Rule(r":([^\s/:@]{4,200}+)@tcp\(", needs="@tcp("),  # Go's MySQL driver.
    ],
    "://": [
        _Rule(rf"[?&;](?:sig|code|jwt|(?:x-amz-|x-goog-)?signature)=({_BARE}{{16,}})", _is_random, "="),
        _Rule(r"hooks\.slack\.com/[a-z]{1,12}/([\w/-]{20,})", needs="hooks."),
        _Rule(r"/api/webhooks/\d{1,30}/([\w-]{20,})", needs="/webhooks/"),  # Discord
        _Rule(r"telegram\.org/bot(\d{1,20}:[\w-]{20,})", needs="telegram"),
        _Rule(r"hc-ping\.com/([\w-]{20,})", needs="hc-ping"),
    ],
    "%40": [_Rule(r"%3a%2f%2f[\w.-]{0,100}+%3a([\w.%~-]{1,200}?)%40")],
    " -": [
        _after(
            "curl", rf"""(?:-[a-z]{{0,4}}u|--(?:proxy-)?user)[ =]?(?:{_QUOTE})?[^\s:"'/]{{0,100}}+:"""
        )._replace(needs="curl"),
        _after("mysql(?:dump|admin)?", r"-p(?!\d{1,5}\s)")._replace(needs="mysql"),
        _after("login", "-p ")._replace(needs="login "),
        _after("redis-cli", "-a ")._replace(needs="redis-cli"),
    ],
    "identified ": [_Rule(r"identified (?:with \w{1,40} )?by '([^'\n]{4,200})'")],
}


def secrets(text: str) -> Iterator[Span]:
    raw = _bytes_of(text)
    yield from _tokens(raw, _ALL_TOKENS)
    lowered = raw.lower()
    has = lowered.decode().__contains__  # Quicker than that of bytes.
    for cue in filter(has, _RULES):
        for rule in _RULES[cue]:
            if has(rule.needs):
                yield from _found(rule, lowered)


def certain_secrets(text: str) -> Iterator[Span]:
    raw = _bytes_of(text)
    yield from _tokens(raw, _CERTAIN_TOKENS)
    if "@" in text:
        yield from _found(_URL_PASSWORD, raw)


def _bytes_of(text: str) -> bytes:
    """One for each character, so that places agree with the text's."""
    return text.encode("ascii", errors="replace")


def _tokens(raw: bytes, shapes: tuple[str, ...]) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(raw.translate(_AS_X)):
        for token in _any_of(shapes).finditer(raw, *word.span()):
            yield token.span()


def _found(rule: _Rule, raw: bytes) -> Iterator[Span]:
    for found in _compiled(rule.pattern).finditer(raw):
        if rule.accepts(found[1]):
            yield found.span(1)


@cache
def _any_of(shapes: tuple[str, ...]) -> re.Pattern[bytes]:
    return _compiled(f"{_EDGE}(?:{'|'.join(shapes)})")


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    """On first use, since a short-lived program needs few of them."""
    return re.compile(pattern.encode())
