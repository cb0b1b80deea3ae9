"""Ids, derived from content so that a producer knows them without asking and a replay finds them again."""

from base64 import b32encode
from hashlib import blake2b


def content_id(prefix: str, *parts: object) -> str:
    """Ten characters (50 bits) after the prefix. Commands accept any unambiguous start of an id."""
    digest = blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=10).digest()
    return f"{prefix}-{b32encode(digest)[:10].decode().lower()}"


def finding_id(scope: str, key: str, title: str) -> str:
    return content_id("f", scope, key or " ".join(title.casefold().split()))


def claim_id(scope: str, key: str, method: str) -> str:
    return content_id("k", scope, key, method)


def challenge_id(target: str, by: str, question: str) -> str:
    return content_id("c", target, by, question)
