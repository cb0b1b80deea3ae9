"""Finds a finding's likely twins by TF-IDF. They are only suggested: no score is safe to merge by."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from heapq import nlargest
from itertools import chain, islice
from math import log, sqrt

from ops_console.rules.findings.rows import Finding
from ops_console.rules.findings.sameness import word_set

MAX_SIMILAR = 3
MAX_COMPARED = 3000  # So that a search costs the same in any backlog.
_LEAST_SCORE = 0.1
_LATER = 0.5  # A twin is merged into the earlier finding, so one that came later counts for less.
_TITLE_WEIGHT = 2
_EVIDENCE_FROM = 600
_STEM = 6  # Letters. "migration" and "migrating" are one term.

_TERM = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_FILLER = word_set("""
    a an and are as at be but by for from has have if in is it its no not of on or that the this to was
    when with
""")


def most_similar(finding: Finding, newest_first: Iterable[Finding]) -> list[Finding]:
    """The likeliest first, and one of a group at most. Its own group is left out: they are together."""
    others = [each for each in islice(newest_first, MAX_COMPARED) if _is_apart_from(each, finding)]
    own, documents = _terms(finding.title, finding.evidence), [_terms(e.title, e.evidence) for e in others]
    spread = Counter(chain(own, *documents))
    rarity = {term: (1 + log((len(documents) + 2) / (count + 1))) ** 2 for term, count in spread.items()}

    def product(one: dict[str, float], other: dict[str, float]) -> float:
        return sum(one[term] * other[term] * rarity[term] for term in sorted(one.keys() & other.keys()))

    def length(terms: dict[str, float]) -> float:
        return sqrt(sum(weight * weight * rarity[term] for term, weight in terms.items()))

    own_length = length(own)
    scores = {
        place: shared / (own_length * length(terms))
        for place, terms in enumerate(documents)
        if (shared := product(own, terms))
    }

    def promise(place: int) -> tuple[float, tuple[float, int]]:
        age = others[place].age
        return scores[place] * (_LATER if age > finding.age else 1), age

    likely = sorted((place for place, score in scores.items() if score >= _LEAST_SCORE), key=promise)
    best_of_group = {others[place].group or others[place].id: place for place in likely}
    return [others[place] for place in nlargest(MAX_SIMILAR, best_of_group.values(), key=promise)]


def _is_apart_from(other: Finding, finding: Finding) -> bool:
    return other.id != finding.id and not (finding.group and other.group == finding.group)


@lru_cache(maxsize=2 * MAX_COMPARED)
def _terms(title: str, evidence: str) -> dict[str, float]:
    counts = Counter(_stems(title) * _TITLE_WEIGHT + _stems(evidence[:_EVIDENCE_FROM]))
    return {term: 1 + log(count) for term, count in counts.items()}


def _stems(text: str) -> list[str]:
    words = map(str.lower, _TERM.findall(text))
    return [word.removesuffix("s")[:_STEM] for word in words if word not in _FILLER]
