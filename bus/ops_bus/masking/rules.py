"""The names, options and other words before a secret that give it away, each listed under a cue.

Every repeat is bounded or gives nothing back, so the time is linear in the text.
"""

from collections.abc import Callable
from typing import NamedTuple

from ops_bus.masking import values
from ops_bus.masking.values import ABOUT_A_SECRET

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


class Rule(NamedTuple):
    """A pattern for text in lower case. Its one group is the secret, if `accepts` agrees."""

    pattern: str
    accepts: Callable[[bytes], bool] = values.is_any
    needs: str = ""  # Besides the cue under which it is listed.
    is_cased: bool = False  # The pattern is for the text as it is.
    is_named: bool = False  # It begins with a name that sentences have too, so the next word may be no value.
    is_setting: bool = False  # It counts only if its name begins a line.


def _given_to(name: str, accepts: Callable[[bytes], bool] = values.is_literal) -> list[Rule]:
    """The ways in which files, tables and command lines give a value to a name that ends so."""
    return [
        Rule(rf"{name}{_SUFFIX}(?:{_IS_LOOSELY}|{_IS_BELOW}){_VALUE}", accepts, is_named=True),
        Rule(  # A value may also hold the marks at which others end.
            rf"""{name}{_SUFFIX}{_IS_LOOSELY}((?=[^\s"'\\]{{1,200}}?[,;&]\w)[^\s"'\\]{{4,200}}+)""",
            lambda value: values.is_one_value(value) and accepts(value),
            is_named=True,
        ),
        Rule(rf"{name}{_SUFFIX}{_COMMA}{_VALUE}(?={_QUOTE}\))", values.is_generated, ","),  # A pair.
        Rule(rf"{name}{_SUFFIX}>([^\s<]{{4,200}})</", accepts, "</"),
        Rule(rf"--(?!-){_NAME}{{0,40}}?{name}{_NEXT}{_VALUE}", accepts, "--", is_named=True),
    ]


def _always(name: str) -> list[Rule]:
    """For a name that means a secret. Such a value may also hold the marks at which others end."""
    named = rf"{name}(?:_?key)?"
    return [
        Rule(rf"{named}{_IS}{_VALUE}", values.is_no_reference, is_named=True),
        _with_more_to_its_name(name),
        Rule(
            rf"""{named}'?{_GAP}[=:]{_GAP}'((?:[^'\\\n]|\\.){{4,400}}+)'(?=[\s,;}})"\\]|\Z)""",
            values.is_literal,
            "'",
        ),
        Rule(rf"""{named}(?:\\")?{_GAP}[=:]{_GAP}\\"([^"\\\n]{{4,400}}+)\\\"""", values.is_literal, '\\"'),
        Rule(
            rf"""{named}=((?!["'])[^\s\\]{{4,200}}+)(?<![,;"'}}\])])(?={_LINE}|\Z)""",
            _is_whole_value,
            "=",
            is_named=True,
        ),
        Rule(
            rf"""{named}"?{_GAP}[=:]{_GAP}"((?:[^"\\\n]|\\.){{4,400}}+)"(?=[\s,;}})]|\Z)""",
            values.is_literal,
            '"',
        ),
        Rule(
            rf"{name}{_SUFFIX}(?: is| was)?[ \t|?]{{1,80}}+(?:{_QUOTE}|`)?([\w+/=.~!@#-]{{12,}})",
            values.is_random,
            is_named=True,
        ),
    ]


def _is_whole_value(value: bytes) -> bool:
    return values.is_one_value(value) and values.is_no_reference(value)


def _with_more_to_its_name(name: str) -> Rule:
    """Such as `API_TOKEN_PROD` or `api_keys`."""
    more = rf"(?:s|(?:_(?!{ABOUT_A_SECRET}\b)[a-z0-9]{{1,20}}+){{1,3}}+)"
    return Rule(rf"""{name}{more}{_IS_LOOSELY}(?:\[{_QUOTE})?([^\s"'\\;&]{{12,}})""", values.is_generated)


def _needing(cue: str, *rules: Rule) -> list[Rule]:
    """Spares the search in the many texts that only say "passed" or "key"."""
    return [rule._replace(needs=cue) for rule in rules]


def _option(name: str) -> Rule:
    return Rule(rf"--{name}{_NEXT}(?!-){_VALUE}", needs="--", is_named=True)


def _after(program: str, option: str, accepts: Callable[[bytes], bool] = values.is_literal) -> Rule:
    """An option of one program, on a command line that may go on over lines, or in a list of arguments."""
    between = r"(?:[^\n|;&]|(?<=[\\,])\n){0,200}?"
    pattern = (
        rf"""{program}[\w-]{{0,12}}+{between}[ "']{option}(?:{_QUOTE})?(?!\d{{1,5}}(?![^\s"'\\])){_VALUE}"""
    )
    return Rule(pattern, accepts, program, is_cased=True)


_KEY_LINE = "private key[a-z ]{0,20}-----"
URL_PASSWORDS = (
    Rule(  # The user may be a mail address. A port, or the tag of an image, is no password.
        r"""://[^\s/:@]{0,100}+(?:@[\w.-]{1,100}+)?:(?!\d{1,5}[?#])"""
        r"""([^\s/@]{1,200}+(?:@[^\s/@"',]{1,100}+(?=@)){0,5})@(?!sha256:)""",
        needs="://",
    ),
    Rule(r"""://[\w-]{0,100}+:(?!\d{1,5}[/?#]|[/${<])([^\s@"',]{1,200}+)(?<!/)@(?!sha256:)""", needs="://"),
)
_USER = rf"""(?:{_QUOTE})?[^\s:"'/]{{0,100}}+"""
_IN_ENVIRONMENT = rf"(?:_(?!(?i:{ABOUT_A_SECRET})\b)[A-Z0-9]{{1,20}}+){{0,3}}+"
_FROM_A_PIPE = "--(?:password-stdin|with-token)"

RULES: dict[str, list[Rule]] = {
    "pass": [
        *_needing("passw", *_always("pass(?:word|wd)"), *_given_to("pass(?:word|wd)")),
        *_needing("passphrase", *_given_to("passphrase")),
        *_given_to("pass(?<=[_.-]pass)"),
        Rule(rf"pass(?<![a-z_.-]pass){_IS_LOOSELY}{_VALUE}", values.is_random),
        _option("password"),
        Rule(  # As `env` prints it, with no quotes whatever it holds.
            rf"PASS(?:WORD|WD|PHRASE|(?<=_PASS)){_IN_ENVIRONMENT}(?:=|: )"
            r"""(?![/~<{\[*%]|\$[A-Z{(]|\d{1,3}\b|(?i:true|false|none|null)\b)([^\s"'\\]{4,200}+)(?<![,;])""",
            lambda value: _is_whole_value(value) and not value.endswith((b"(", b"[")),
            is_cased=True,
            is_named=True,
        ),
        Rule(  # A phrase, on a line of its own.
            rf"pass(?:word|phrase)(?:=|: | = )([a-z]{{1,20}}+(?: [a-z]{{1,20}}+){{1,11}}+)"
            rf'(?={_LINE}|\\?"|\Z)',
            values.is_no_message,
            is_setting=True,
        ),
        Rule(rf"password:{_GAP}{_LINE}({_BARE}{{8,}})", values.is_generated, "password:"),
        Rule(rf"(?:requirepass|-storepass|-keypass){_NEXT}{_VALUE}", values.is_no_message),
        Rule(rf"-pass(?:in|out)?{_NEXT}pass:{_VALUE}", values.is_literal, "pass:"),
        Rule(  # .netrc
            rf"login [^\s\\]{{1,100}}+(?:\s|\\n){{1,20}}password {_VALUE}", values.is_no_message, "login "
        ),
        Rule(r"(?:with|encrypted|login) password '([^'\n]{4,200})'", needs="password '"),
        Rule(rf"sshpass{_NEXT}-p(?:{_NEXT}|{_QUOTE})?{_VALUE}", values.is_literal, "sshpass"),
    ],
    "pwd": [Rule(rf"pwd(?<!oldpwd){_IS_LOOSELY}(?![/~.]|[a-z]:){_VALUE}", values.is_literal, is_named=True)],
    ":5432:": [Rule(rf":5432:[\w*-]{{1,63}}+:[\w*.@-]{{1,63}}+:({_BARE}{{4,}})")],  # .pgpass
    "psk": [Rule(rf"psk(?<![a-z]psk){_IS}{_VALUE}", values.is_literal, is_named=True)],
    "_pat": [Rule(rf"_pat{_IS_LOOSELY}{_VALUE}", values.is_long_and_random)],
    "secret": [
        *_always("secret"),
        *_given_to("secret"),
        _option("secret"),
        Rule(  # Vault
            rf"secret[_-]id(?:{_IS_LOOSELY}| {_GAP})([\w-]{{16,}})", values.is_long_and_random, "id"
        ),
    ],
    "token": [*_always("token"), *_given_to("token"), _option("token")],
    "key": [
        *_needing("api", *_always("api[_-]?key")),
        *_needing("_key", *_always("(?:access|private)_key")),
        *(rule for kind in _KINDS_OF_KEY.split() for rule in _needing(kind, *_given_to(f"{kind}[_ -]?key"))),
        Rule(rf"key(?<=[?&_]key){_NO_ORDINARY_KEY}=(?:{_QUOTE})?{_VALUE}", values.is_long_and_random, "key="),
        Rule(rf"key(?<=[_-]key){_NO_ORDINARY_KEY}{_IS_LOOSELY}({_BARE}{{16,}})", values.is_generated),
        Rule(
            rf"KEY(?<![A-Z]KEY)(?i:{_NO_ORDINARY_KEY}){_IN_ENVIRONMENT}{_IS_LOOSELY}{_VALUE}",
            values.is_long_and_random,
            is_cased=True,
        ),
        Rule(rf"(?:unseal|recovery) key \d{{1,3}}: {_VALUE}", values.is_random, " key "),  # Vault
        _option("api-key"),
        Rule(
            r"""(-----begin [a-z ]{0,30}private key(?![a-z ]{0,20}-----["'`]? [a-z]{1,15} )"""
            r"(?s:.*?)(?:-----end [a-z ]{0,50}-----|\Z))",
            needs="private key",
        ),
        Rule(
            rf"(?<![\w+/=\\\s])([\w+/=\\\s]{{40,}}+-----end [a-z ]{{0,30}}{_KEY_LINE})", needs="private key"
        ),
    ],
    "credential": _given_to("credentials?", values.is_random),
    "auth": [
        *_given_to("auth", values.is_random),
        Rule(r"authorization\W{1,8}b?\W?basic ([\w.~+/=-]{12,})", values.is_no_word),
        Rule(rf"auth(?:=\(|\(){_QUOTE}[\w.@-]{{1,100}}+{_COMMA}{_VALUE}", values.is_literal, "("),
        Rule(
            rf"authorization{_IS_LOOSELY}(?:basic|bearer|token|bot|api-?key) ({_BARE}{{6,}})",
            values.is_no_short_word,
        ),
        Rule(rf"authorization{_IS_LOOSELY}(?:[a-z]{{2,12}} )?({_BARE}{{12,}})", values.is_random),
    ],
    "bearer": [Rule(r"bearer(?:(?<!\wbearer) |%20)([\w.~+/=-]{12,})", values.is_no_word)],
    "cookie": [
        Rule(
            rf"""cookie{_IS_LOOSELY}({_NAME}{{1,80}}+=(?:[^\s"'\\;]++|; ?(?={_NAME}{{1,80}}+=)){{1,100}})"""
        ),
        Rule(rf"--cookie (?:{_QUOTE})?{_NAME}{{1,80}}+={_VALUE}", needs="--"),
    ],
    "@": [
        *URL_PASSWORDS,
        Rule(r"/(?<=\w/)([^\s/@]{4,200}+)@//", needs="@//"),  # Oracle.
        Rule(r"://([\w%.~+=-]{16,200}+)(?::[^\s/@]{0,200}+)?@", values.is_random, "://"),
        Rule(r":([^\s/:@]{4,200}+)@tcp\(", needs="@tcp("),  # Go's MySQL driver.
    ],
    "://": [
        Rule(rf"[?&;](?:sig|code|jwt|(?:x-amz-|x-goog-)?signature)=({_BARE}{{16,}})", values.is_random, "="),
        Rule(r"hooks\.slack\.com/[a-z]{1,12}/([\w/-]{20,})", needs="hooks."),
        Rule(r"/api/webhooks/\d{1,30}/([\w-]{20,})", needs="/webhooks/"),  # Discord
        Rule(r"telegram\.org/bot(\d{1,20}:[\w-]{20,})", needs="telegram"),
        Rule(r"hc-ping\.com/([\w-]{20,})", needs="hc-ping"),
    ],
    "%40": [Rule(r"%3a%2f%2f[\w.-]{0,100}+%3a([\w.%~-]{1,200}?)%40")],
    "identified ": [Rule(r"identified (?:with \w{1,40} )?by '([^'\n]{4,200})'")],
}
AN_OPTION = r"""-(?<=[ "']-)[-a-zA-Z]"""
OPTIONS = [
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
    Rule(
        rf"echo (?:-n )?(?:{_QUOTE})?{_VALUE}(?=.{{0,3}}\n?.{{0,200}}? {_FROM_A_PIPE})",
        values.is_literal,
        "echo ",
    ),
    Rule(
        rf"{_FROM_A_PIPE}[^\n]{{0,200}}?{_LINE}\++ echo (?:-n )?(?:{_QUOTE})?{_VALUE}",
        values.is_random,
        "+ echo",
    ),
    # In a list of arguments, of any program.
    Rule(rf"-p{_COMMA}{_VALUE}", values.is_generated, "-p"),
    Rule(
        rf"-u{_COMMA}{_USER}:(?!\d{{1,6}}\b){_VALUE}",
        lambda value: values.is_no_word(value) and values.is_literal(value),
        "-u",
    ),
]
