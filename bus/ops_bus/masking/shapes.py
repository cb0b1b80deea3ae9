"""Finds secrets by their shape, or by what stands before them.

Each pattern begins with plain letters and is tried only if the text has them, which is far quicker than one
large pattern. Every repeat is bounded or gives nothing back, so the time is linear in the text.
"""

import re
import string
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from ops_bus.masking import values
from ops_bus.masking.key_lines import key_lines
from ops_bus.masking.values import ABOUT_A_SECRET

Span = tuple[int, int]

# Words and numbers, such as the name of a folder has.
_NO_WORDS = r"(?!(?:(?:v?\d{1,8}+|[A-Z]?[a-z]{1,19}+)(?:[-_]|\b)){2,30}+(?![\w-]))"
_CERTAIN_TOKENS = (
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
_ALL_TOKENS = (
    *_CERTAIN_TOKENS,
    rf"sk-{_NO_WORDS}[\w-]{{20,}}|(?:pypi|xai)-{_NO_WORDS}[\w-]{{40,}}",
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
    rf"(?:: [|>]-?{_LINE}|(?:{_QUOTE})?,?{_LINE}?{_GAP}(?:{_QUOTE})?value(?:{_QUOTE})?[:=])"
    rf"{_GAP}(?:{_QUOTE})?"
)
_COMMA = rf"{_QUOTE},(?:\s|\\n){{0,40}}+b?{_QUOTE}"
_NEXT = rf"(?: {_GAP}(?:{_QUOTE})?|{_COMMA})"  # Between two arguments, on a command line or in a list.
_SUFFIX = r"(?:[_-]?(?:access[_-]?)?key)?(?:[_-]?(?:base|data|string|value|\d\d?))?"
_KINDS_OF_KEY = (
    "api access private secret account signing encryption auth license master client subscription app"
    " application preshared"
)
_ORDINARY_KEYS = "cache sort primary foreign partition idempotency public object dedup row lookup"
_NO_ORDINARY_KEY = "".join(f"(?<!{kind}.key)" for kind in _ORDINARY_KEYS.split())
_NAME = r"[a-z0-9_.-]"


class _Rule(NamedTuple):
    """A pattern for text in lower case. Its one group is the secret, if `accepts` agrees."""

    pattern: str
    accepts: Callable[[bytes], bool] = values.is_any
    needs: str = ""  # Besides the cue under which it is listed.
    is_cased: bool = False  # The pattern is for the text as it is.
    is_named: bool = False  # It begins with a name that sentences have too, so the next word may be no value.
    is_setting: bool = False  # It counts only if its name begins a line.


def _given_to(name: str, accepts: Callable[[bytes], bool] = values.is_literal) -> list[_Rule]:
    """The ways in which files, tables and command lines give a value to a name that ends so."""
    return [
        _Rule(rf"{name}{_SUFFIX}(?:{_IS_LOOSELY}|{_IS_BELOW}){_VALUE}", accepts, is_named=True),
        _Rule(  # A value may also hold the marks at which others end.
            rf"""{name}{_SUFFIX}{_IS_LOOSELY}((?=[^\s"'\\]{{1,200}}?[,;&]\w)[^\s"'\\]{{4,200}}+)""",
            lambda value: values.is_one_value(value) and accepts(value),
            is_named=True,
        ),
        _Rule(rf"{name}{_SUFFIX}{_COMMA}{_VALUE}(?={_QUOTE}\))", values.is_generated, ","),  # A pair.
        _Rule(rf"{name}{_SUFFIX}>([^\s<]{{4,200}})</", accepts, "</"),
        _Rule(rf"--(?!-){_NAME}{{0,40}}?{name}{_NEXT}{_VALUE}", accepts, "--", is_named=True),
    ]


def _always(name: str) -> list[_Rule]:
    """For a name that means a secret. Such a value may also hold the marks at which others end."""
    named = rf"{name}(?:_?key)?"
    return [
        _Rule(rf"{named}{_IS}{_VALUE}", values.is_no_reference, is_named=True),
        _with_more_to_its_name(name),
        _Rule(
            rf"""{named}'?{_GAP}[=:]{_GAP}'((?:[^'\\\n]|\\.){{4,400}}+)'(?=[\s,;}})"\\]|\Z)""",
            values.is_literal,
            "'",
        ),
        _Rule(rf"""{named}(?:\\")?{_GAP}[=:]{_GAP}\\"([^"\\\n]{{4,400}}+)\\\"""", values.is_literal, '\\"'),
        _Rule(
            rf"""{named}=((?!["'])[^\s\\]{{4,200}}+)(?<![,;"'}}\])])(?={_LINE}|\Z)""",
            _is_whole_value,
            "=",
            is_named=True,
        ),
        _Rule(
            rf"""{named}"?{_GAP}[=:]{_GAP}"((?:[^"\\\n]|\\.){{4,400}}+)"(?=[\s,;}})]|\Z)""",
            values.is_literal,
            '"',
        ),
        _Rule(
            rf"{name}{_SUFFIX}(?: is| was)?[ \t|?]{{1,80}}+(?:{_QUOTE}|`)?([\w+/=.~!@#-]{{12,}})",
            values.is_random,
            is_named=True,
        ),
    ]


def _is_whole_value(value: bytes) -> bool:
    return values.is_one_value(value) and values.is_no_reference(value)


def _with_more_to_its_name(name: str) -> _Rule:
    """Such as `API_TOKEN_PROD` or `api_keys`."""
    more = rf"(?:s|(?:_(?!{ABOUT_A_SECRET}\b)[a-z0-9]{{1,20}}+){{1,3}}+)"
    return _Rule(rf"""{name}{more}{_IS_LOOSELY}(?:\[{_QUOTE})?([^\s"'\\;&]{{12,}})""", values.is_generated)


def _needing(cue: str, *rules: _Rule) -> list[_Rule]:
    """Spares the search in the many texts that only say "passed" or "key"."""
    return [rule._replace(needs=cue) for rule in rules]


def _option(name: str) -> _Rule:
    return _Rule(rf"--{name}{_NEXT}(?!-){_VALUE}", needs="--", is_named=True)


def _after(program: str, option: str, accepts: Callable[[bytes], bool] = values.is_literal) -> _Rule:
    """An option of one program, on a command line that may go on over lines, or in a list of arguments."""
    between = r"(?:[^\n|;&]|(?<=[\\,])\n){0,200}?"
    pattern = (
        rf"""{program}[\w-]{{0,12}}+{between}[ "']{option}(?:{_QUOTE})?(?!\d{{1,5}}(?![^\s"'\\])){_VALUE}"""
    )
    return _Rule(pattern, accepts, program, is_cased=True)


_KEY_LINE = "private key[a-z ]{0,20}-----"
_URL_PASSWORDS = (
    _Rule(  # The user may be a mail address. A port, or the tag of an image, is no password.
        r"""://[^\s/:@]{0,100}+(?:@[\w.-]{1,100}+)?:(?!\d{1,5}[?#])"""
        r"""([^\s/@]{1,200}+(?:@[^\s/@"',]{1,100}+(?=@)){0,5})@(?!sha256:)""",
        needs="://",
    ),
    _Rule(r"""://[\w-]{0,100}+:(?!\d{1,5}[/?#]|[/${<])([^\s@"',]{1,200}+)(?<!/)@(?!sha256:)""", needs="://"),
)
_USER = rf"""(?:{_QUOTE})?[^\s:"'/]{{0,100}}+"""
_IN_ENVIRONMENT = rf"(?:_(?!(?i:{ABOUT_A_SECRET})\b)[A-Z0-9]{{1,20}}+){{0,3}}+"
_FROM_A_PIPE = "--(?:password-stdin|with-token)"

_RULES: dict[str, list[_Rule]] = {
    "pass": [
        *_needing("passw", *_always("pass(?:word|wd)"), *_given_to("pass(?:word|wd)")),
        *_needing("passphrase", *_given_to("passphrase")),
        *_given_to("pass(?<=[_.-]pass)"),
        _Rule(rf"pass(?<![a-z_.-]pass){_IS_LOOSELY}{_VALUE}", values.is_random),
        _option("password"),
        _Rule(  # As `env` prints it, with no quotes whatever it holds.
            rf"PASS(?:WORD|WD|PHRASE|(?<=_PASS)){_IN_ENVIRONMENT}(?:=|: )"
            r"""(?![/~<{\[*%]|\$[A-Z{(]|\d{1,3}\b|(?i:true|false|none|null)\b)([^\s"'\\]{4,200}+)(?<![,;])""",
            lambda value: _is_whole_value(value) and not value.endswith((b"(", b"[")),
            is_cased=True,
            is_named=True,
        ),
        _Rule(  # A phrase, on a line of its own.
            rf"pass(?:word|phrase)(?:=|: | = )([a-z]{{1,20}}+(?: [a-z]{{1,20}}+){{1,11}}+)"
            rf'(?={_LINE}|\\?"|\Z)',
            values.is_no_message,
            is_setting=True,
        ),
        _Rule(rf"password:{_GAP}{_LINE}({_BARE}{{8,}})", values.is_generated, "password:"),
        _Rule(rf"(?:requirepass|-storepass|-keypass){_NEXT}{_VALUE}", values.is_no_message),
        _Rule(rf"-pass(?:in|out)?{_NEXT}pass:{_VALUE}", values.is_literal, "pass:"),
        _Rule(
            rf"login [^\s\\]{{1,100}}+(?:\s|\\n){{1,20}}password {_VALUE}", values.is_no_message, "login "
        ),  # .netrc
        _Rule(r"(?:with|encrypted|login) password '([^'\n]{4,200})'", needs="password '"),
        _Rule(rf"sshpass{_NEXT}-p(?:{_NEXT}|{_QUOTE})?{_VALUE}", values.is_literal, "sshpass"),
    ],
    "pwd": [_Rule(rf"pwd(?<!oldpwd){_IS_LOOSELY}(?![/~.]|[a-z]:){_VALUE}", values.is_literal, is_named=True)],
    ":5432:": [_Rule(rf":5432:[\w*-]{{1,63}}+:[\w*.@-]{{1,63}}+:({_BARE}{{4,}})")],  # .pgpass
    "psk": [_Rule(rf"psk(?<![a-z]psk){_IS}{_VALUE}", values.is_literal, is_named=True)],
    "_pat": [_Rule(rf"_pat{_IS_LOOSELY}{_VALUE}", values.is_long_and_random)],
    "secret": [
        *_always("secret"),
        *_given_to("secret"),
        _option("secret"),
        _Rule(
            rf"secret[_-]id(?:{_IS_LOOSELY}| {_GAP})([\w-]{{16,}})", values.is_long_and_random, "id"
        ),  # Vault
    ],
    "token": [*_always("token"), *_given_to("token"), _option("token")],
    "key": [
        *_needing("api", *_always("api[_-]?key")),
        *_needing("_key", *_always("(?:access|private)_key")),
        *(rule for kind in _KINDS_OF_KEY.split() for rule in _needing(kind, *_given_to(f"{kind}[_ -]?key"))),
        _Rule(
            rf"key(?<=[?&_]key){_NO_ORDINARY_KEY}=(?:{_QUOTE})?{_VALUE}", values.is_long_and_random, "key="
        ),
        _Rule(rf"key(?<=[_-]key){_NO_ORDINARY_KEY}{_IS_LOOSELY}({_BARE}{{16,}})", values.is_generated),
        _Rule(
            rf"KEY(?<![A-Z]KEY)(?i:{_NO_ORDINARY_KEY}){_IN_ENVIRONMENT}{_IS_LOOSELY}{_VALUE}",
            values.is_long_and_random,
            is_cased=True,
        ),
        _Rule(rf"(?:unseal|recovery) key \d{{1,3}}: {_VALUE}", values.is_random, " key "),  # Vault
        _option("api-key"),
        _Rule(
            r"""(-----begin [a-z ]{0,30}private key(?![a-z ]{0,20}-----["'`]? [a-z]{1,15} )"""
            r"(?s:.*?)(?:-----end [a-z ]{0,50}-----|\Z))",
            needs="private key",
        ),
        _Rule(
            rf"(?<![\w+/=\\\s])([\w+/=\\\s]{{40,}}+-----end [a-z ]{{0,30}}{_KEY_LINE})", needs="private key"
        ),
    ],
    "credential": _given_to("credentials?", values.is_random),
    "auth": [
        *_given_to("auth", values.is_random),
        _Rule(r"authorization\W{1,8}b?\W?basic ([\w.~+/=-]{12,})", values.is_no_word),
        _Rule(rf"auth(?:=\(|\(){_QUOTE}[\w.@-]{{1,100}}+{_COMMA}{_VALUE}", values.is_literal, "("),
        _Rule(
            rf"authorization{_IS_LOOSELY}(?:basic|bearer|token|bot|api-?key) ({_BARE}{{6,}})",
            values.is_no_short_word,
        ),
        _Rule(rf"authorization{_IS_LOOSELY}(?:[a-z]{{2,12}} )?({_BARE}{{12,}})", values.is_random),
    ],
    "bearer": [_Rule(r"bearer(?:(?<!\wbearer) |%20)([\w.~+/=-]{12,})", values.is_no_word)],
    "cookie": [
        _Rule(
            rf"""cookie{_IS_LOOSELY}({_NAME}{{1,80}}+=(?:[^\s"'\\;]++|; ?(?={_NAME}{{1,80}}+=)){{1,100}})"""
        ),
        _Rule(rf"--cookie (?:{_QUOTE})?{_NAME}{{1,80}}+={_VALUE}", needs="--"),
    ],
    "@": [
        *_URL_PASSWORDS,
        _Rule(r"/(?<=\w/)([^\s/@]{4,200}+)@//", needs="@//"),  # Oracle.
        _Rule(r"://([\w%.~+=-]{16,200}+)(?::[^\s/@]{0,200}+)?@", values.is_random, "://"),
        _Rule(r":([^\s/:@]{4,200}+)@tcp\(", needs="@tcp("),  # Go's MySQL driver.
    ],
    "://": [
        _Rule(rf"[?&;](?:sig|code|jwt|(?:x-amz-|x-goog-)?signature)=({_BARE}{{16,}})", values.is_random, "="),
        _Rule(r"hooks\.slack\.com/[a-z]{1,12}/([\w/-]{20,})", needs="hooks."),
        _Rule(r"/api/webhooks/\d{1,30}/([\w-]{20,})", needs="/webhooks/"),  # Discord
        _Rule(r"telegram\.org/bot(\d{1,20}:[\w-]{20,})", needs="telegram"),
        _Rule(r"hc-ping\.com/([\w-]{20,})", needs="hc-ping"),
    ],
    "%40": [_Rule(r"%3a%2f%2f[\w.-]{0,100}+%3a([\w.%~-]{1,200}?)%40")],
    "identified ": [_Rule(r"identified (?:with \w{1,40} )?by '([^'\n]{4,200})'")],
}
_AN_OPTION = r"""-(?<=[ "']-)[-a-zA-Z]"""
_OPTIONS = [
    _after("curl", rf"(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user)(?:=|{_NEXT})?{_USER}:"),
    _after("mysql", "-p"),
    _after("mariadb", "-p"),
    _after("7z", "-p"),
    _after("login", f"-p{_NEXT}"),
    _after("mongo", f"-p{_NEXT}"),
    _after("redis-cli", f"-a{_NEXT}"),
    _after("openssl", f"-[kK]{_NEXT}"),
    _after("zip", f"-P{_NEXT}"),
    _after("sqlcmd", f"-P{_NEXT}"),
    _after("ldap", f"-w{_NEXT}"),
    _after("smbclient", f"-U{_NEXT}[\\w.-]{{1,100}}+%"),
    _after("lftp", f"-u{_NEXT}[\\w.@-]{{1,100}}+,"),
    # Fed through a pipe, which `set -x` prints as two lines.
    _Rule(
        rf"echo (?:-n )?(?:{_QUOTE})?{_VALUE}(?=.{{0,3}}\n?.{{0,200}}? {_FROM_A_PIPE})",
        values.is_literal,
        "echo ",
    ),
    _Rule(
        rf"{_FROM_A_PIPE}[^\n]{{0,200}}?{_LINE}\++ echo (?:-n )?(?:{_QUOTE})?{_VALUE}",
        values.is_random,
        "+ echo",
    ),
    # In a list of arguments, of any program.
    _Rule(rf"-p{_COMMA}{_VALUE}", values.is_generated, "-p"),
    _Rule(
        rf"-u{_COMMA}{_USER}:(?!\d{{1,6}}\b){_VALUE}",
        lambda value: values.is_no_word(value) and values.is_literal(value),
        "-u",
    ),
]


def secrets(text: str) -> Iterator[Span]:
    raw = _bytes_of(text)
    if words := _long_words(raw):
        yield from _tokens(raw, words, _ALL_TOKENS)
        yield from key_lines(raw)
    lowered = raw.lower()
    has = lowered.decode().__contains__  # Quicker than that of bytes.
    cues = [*filter(has, _RULES), *([_AN_OPTION] if _compiled(_AN_OPTION).search(raw) else ())]
    for rules in map(_by_need, cues):
        for need in filter(has, rules):
            for rule in rules[need]:
                yield from _found(rule, raw, lowered)


def certain_secrets(text: str) -> Iterator[Span]:
    raw = _bytes_of(text)
    yield from _tokens(raw, _long_words(raw), _CERTAIN_TOKENS)
    for rule in _URL_PASSWORDS if "@" in text else ():
        yield from _found(rule, raw, raw)


def _bytes_of(text: str) -> bytes:
    """One for each character, so that places agree with the text's."""
    return text.encode("ascii", errors="replace")


def _long_words(raw: bytes) -> list[Span]:
    return [word.span() for word in _LONG_WORD.finditer(raw.translate(_AS_X))]


def _tokens(raw: bytes, words: list[Span], shapes: tuple[str, ...]) -> Iterator[Span]:
    for word in words:
        for token in _any_of(shapes).finditer(raw, *word):
            yield token.span()


def _found(rule: _Rule, raw: bytes, lowered: bytes) -> Iterator[Span]:
    for found in _compiled(rule.pattern).finditer(raw if rule.is_cased else lowered):
        start, end = found.span(1)
        if rule.is_named and values.is_prose(raw, found.start(), start, end):
            continue
        if rule.accepts(raw[start:end]) and (not rule.is_setting or values.begins_line(raw, found.start())):
            yield start, end


@cache
def _by_need(cue: str) -> dict[str, list[_Rule]]:
    rules = _OPTIONS if cue == _AN_OPTION else _RULES[cue]
    return {rule.needs: [each for each in rules if each.needs == rule.needs] for rule in rules}


@cache
def _any_of(shapes: tuple[str, ...]) -> re.Pattern[bytes]:
    return _compiled(f"{_EDGE}(?:{'|'.join(shapes)})")


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    """On first use, since a short-lived program needs few of them."""
    return re.compile(pattern.encode())
