"""Judges whether what stands after a name such as `password` is a secret, or else code or ordinary words."""

import re
import string

# The last part of a name such as `TOKEN_URL`, whose value is about a secret and is none itself.
ABOUT_A_SECRET = (
    "(?:file|path|dir|url|uri|endpoint|name|ids?|arn|ref|type|kind|env|var|command|cmd|prompt|field|header"
    "|prefix|length|len|size|count|limit|usage|ttl|at|days|expiry|timeout|policy|version|mode|method"
    "|algorithm|encryption|format|provider|backend|store|hash|sha|sha256|fingerprint|required|enabled"
    "|regex|pattern|label|error|stdin)"
)

_CODE = re.compile(
    rb"[$<{(\[*%`=:-]|.*[(\[]|[a-z_]\w*(?:\.[a-z_]+)+\W*$|.*(?:pass(?:w|$)|secret$|token$|key$)[a-z_]*\W*$"
    rb"|(?:none|null|true|false|undefined|string|option|flag|argument|parameter|required|value)s?\W*$"
)
_REFERENCE = re.compile(  # `$NAME`, `${NAME}`, `config.apiKey`, `store.mint(` and `make_token(`.
    rb"\$\{\w+(?:\}|:[-?]\}?)?$|\$[A-Z_]+$|\$\{\{|(?i:(?:[a-z_]\w*+\.)++\w*(?:key|token|secret|password)\W*$)"
    rb"|[A-Za-z]*+(?:[._]++[A-Za-z]++\d{0,2}+)++\("
)
_PATH = re.compile(rb"[~.]*/[a-z._-]+/|\w+://|[\w./-]*/[\w.-]*\.[a-z]{2,5}$")

_WORD = rb"(?:[A-Z]?[a-z]{1,19}+|[A-Z]{1,12}+|[A-Z][A-Za-z]{0,40}(?:Error|Exception)(?:\(\)?)?)"
_WORDS = re.compile(rb"[(/]?%s(?:[-_/.,:](?:%s|\d{1,8}+)){0,12}[.,:;!?)]{0,3}" % (_WORD, _WORD))
# What messages are made of. Nobody's password is one of these.
_IN_MESSAGES = re.compile(
    rb"(?i)(?<!\S)(?:a|an|the|is|are|was|be|has|does|no|not|to|for|from|with|when|must|should|cannot|too|and"
    rb"|or|of|in|failed|failure|passed|skipped|error|invalid|incorrect|wrong|missing|empty|unset|unused"
    rb"|required|expired|revoked|denied|refused|unchanged|updated|changed|timeout|unknown|support|handling"
    rb"|behaviou?r|option|flag|argument)[.,:;!?)]*(?!\S)"
)
_IN_NAMES = (string.ascii_letters + string.digits + "_./-").encode()
# Where a setting begins: in a list, or on a line of its own, after what a log, a diff or grep put there.
_BEFORE_SETTING = re.compile(
    rb"""(?:\A|[\n|{\["]|(?:b|-H )'|\d[:\t\]?Z]|\w=\S+|(?i:user(?:name)?)[:=] ?\S{1,60}|: \S{1,60},)"""
    rb"[ \t>#*+-]*+\Z"
)
_LONG_FOR_A_WORD = 12
_REST_OF_LINE = re.compile(rb"""[^\n\r\\"'#,}]{0,200}""")


def is_any(value: bytes) -> bool:
    return True


def is_no_reference(value: bytes) -> bool:
    """For a name that means a secret: anything but what can only say where the secret is."""
    return not _REFERENCE.match(value[:100])


def is_literal(value: bytes) -> bool:
    """Not a placeholder, and not code that only says where the secret is."""
    return not _CODE.match(value[:100].lower()) or (value[:1] != b"[" and is_random(value))


def is_random(value: bytes) -> bool:
    """For a name that ordinary things have too: letters and digits in one long stretch."""
    value = value[:200].lower()
    if _PATH.match(value) or b"(" in value or value.startswith((b"$", b"<", b"{")):
        return False
    stretches = re.findall(rb"[a-z0-9+/!@#$%^*]{8,}", value)
    return any(not each.isdigit() and re.search(rb"\d.*\d", each) for each in stretches)


def is_long_and_random(value: bytes) -> bool:
    return len(value) >= 16 and is_random(value)


def is_generated(value: bytes) -> bool:
    """Where little says that a secret follows: random, and in both cases, as no hash or folder is."""
    return is_random(value) and value not in (value.lower(), value.upper()) and is_no_word(value)


def is_no_word(value: bytes) -> bool:
    return not _WORDS.fullmatch(value)


def is_no_short_word(value: bytes) -> bool:
    return not re.match(rb"[$<{(\[*%`]|[A-Z]?[a-z]{1,11}\W?$", value)


def is_no_message(value: bytes) -> bool:
    return not _IN_MESSAGES.search(value) and is_literal(value)


def is_one_value(value: bytes) -> bool:
    """Not `x&page=2`, whose first part another rule takes."""
    return not re.search(rb"[&;,][\w-]+[=:]|\[masked]", value)


def is_prose(text: bytes, name: int, start: int, end: int) -> bool:
    """Whether the value from `start` to `end` is only the next word of a sentence, or a count of tokens.

    `name` is where the telling part of its name begins.
    """
    value, link = text[start:end], text[name:start].lower()
    if link.startswith(b"token") and re.fullmatch(rb"\d{1,5}\W?", value):
        return True
    if is_no_word(value) or not re.fullmatch(rb"[\w -]+?(?:[*`]{0,2}:\*{0,2})? *", link):
        return False
    if b":" not in link:  # After an option, any word is its value, unless the text is about the option.
        return not link.startswith(b"--") or bool(_IN_MESSAGES.fullmatch(value.rstrip(b".,:;")))
    return not _is_setting(text, name, start, end)


def _is_setting(text: bytes, name: int, start: int, end: int) -> bool:
    """For `name: word`."""
    _, prefix = _before(text, name)
    whole = (prefix + text[name:start]).lower()
    rest = _REST_OF_LINE.match(text, end)
    more = rest[0].strip() if rest else b""
    if b"/" in prefix or _IN_MESSAGES.search(b"%s %s" % (text[start:end], more)):
        return False
    if not whole.endswith(b" ") and b"passw" not in whole:  # A key, such as `rotate-secret:staging`.
        return False
    if more and b"password" not in whole and not prefix.isupper():
        return False
    is_long = b"password" in whole and not more and end - start >= _LONG_FOR_A_WORD
    return is_long or b"_" in prefix or begins_line(text, name)


def begins_line(text: bytes, name: int) -> bool:
    return bool(_BEFORE_SETTING.search(_before(text, name)[0]))


def _before(text: bytes, name: int) -> tuple[bytes, bytes]:
    """What leads up to a name, and the part of the name before its telling one."""
    line = text[max(name - 100, 0) : name].replace(b"\\n", b"\n").replace(b"\\t", b"\t")
    lead = line.rstrip(_IN_NAMES)
    return lead, line[len(lead) :]
