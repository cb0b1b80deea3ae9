"""Ids, derived from content so that a producer knows them without asking and a replay finds them again.

An id comes from the words as they were said. Where masking changes those, the masked words carry the id.
"""

import re
from base64 import b32encode
from functools import cache
from hashlib import blake2b

MASK = "[masked]"
MARK = "key-[a-z2-7]{10}"  # What `mark_of` gives.
_CARRIED = r" \[id((?: [fk]-[a-z2-7]{10}){1,2})]$"
_FIRST_CUES = r"passw|secret|token|key|bearer|basic|@|[\w.-]{15}"  # Most keys have none, and need no search.


def content_id(prefix: str, *parts: object) -> str:
    """Ten characters (50 bits) after the prefix. Commands accept any unambiguous start of an id."""
    digest = blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=10).digest()
    return f"{prefix}-{b32encode(digest)[:10].decode().lower()}"


def finding_id(scope: str, key: str, title: str) -> str:
    if carried := ids_carried_by(key or title):
        return carried[0]
    return content_id("f", scope, _as_first_hashed(key) or " ".join(title.casefold().split()))


def finding_ids_named(scope: str, name: str) -> list[str]:
    """Those of the finding with this key, and of the one with this title and no key."""
    return ids_carried_by(name) or [finding_id(scope, name, ""), finding_id(scope, "", name)]


def claim_id(scope: str, key: str, method: str) -> str:
    if carried := ids_carried_by(method):
        return carried[0]
    return content_id("k", scope, _as_first_hashed(key), method)


def challenge_id(target: str, by: str, question: str) -> str:
    return content_id("c", target, by, question)


def carrying(text: str, ids: list[str]) -> str:
    return f"{text} [id {' '.join(dict.fromkeys(ids))}]"


def without_ids(text: str) -> str:
    return text.rpartition(" [id ")[0] if ids_carried_by(text) else text


def ids_carried_by(text: str) -> list[str]:
    found = re.search(_CARRIED, text[-40:]) if text.endswith("]") else None
    return found[1].split() if found else []


def mark_of(original: str) -> str:
    """What stands after a masked or cut name, to tell it from others that now read the same."""
    return content_id("key", original)


def mark_on(text: str) -> str:
    """The mark that a text ends in, or nothing."""
    return text[-14:] if text[-15:-10] == " key-" and re.fullmatch(MARK, text[-14:]) else ""


def _as_first_hashed(key: str) -> str:
    """Release 0.1.0 hashed a key as it had masked it. Stored ids depend on that, so this never changes."""
    if not re.search(_FIRST_CUES, key.lower()) or mark_on(key):
        return key
    shown = key
    for pattern in _masked_by_first_release():
        shown = pattern.sub(rf"\1{MASK}", shown)
    return key if shown == key else f"{shown} {mark_of(key)}"


@cache
def _masked_by_first_release() -> list[re.Pattern[str]]:
    """Group 1 is what stayed."""
    names = "password|passwd|secret|token|api_key|api-key|apikey|access_key|private_key"
    quote, value = r"""\\?["']""", r"""(?<=["'])[^"'\\\n]{4,200}(?=\\?["'])|[^\s"'\\,;&]{4,}"""
    patterns = (
        r"()\b(?:sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}"
        r"|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?:pypi|xai)-[\w-]{40,}"
        r"|(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,2000}+\.[\w.-]{8,})",
        r"(?i)(\bbearer |authorization\W{1,6}basic )[\w.~+/=-]{12,}",
        rf"(--(?:password|token|api-key|secret) )(?!-)(?:{value})",
        r"(://[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)",
        rf"(?i)((?:{names})(?:_?key)?(?:{quote})? ?[=:] ?(?:{quote})?)(?:{value})",
    )
    return [re.compile(pattern, re.ASCII) for pattern in patterns]
