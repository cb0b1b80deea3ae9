"""Challenges, reviews and claims."""

from ops_console.queries.views import View, fields, iso_time
from ops_console.rules.challenges.rows import Challenge, Claim, Review, Revision
from ops_console.rules.findings.rows import Finding, Statement
from ops_console.store.record import Record


def target_of(record: Record, row: Challenge | Review) -> Statement | None:
    return record.get(Finding, row.target) or record.get(Claim, row.target)


def review_state(record: Record, statement_id: str, revision: int) -> str | None:
    """The state of the cold review of one revision. None if none was asked for."""
    review = record.get(Review, Review.id_of(statement_id, revision))
    return review.state if review else None


def challenge_view(challenge: Challenge) -> View:
    return {
        **fields(challenge, "id target by state author title reason"),
        "question": challenge.thread[0].text,
        "raised_at": iso_time(challenge.at),
    }


def challenge_details(challenge: Challenge) -> View:
    return challenge_view(challenge) | {
        "thread": [fields(each, "at by act text") for each in challenge.thread]
    }


def review_view(review: Review) -> View:
    return {**fields(review, "id target revision reviewer state reason"), "requested_at": iso_time(review.at)}


def claim_view(record: Record, claim: Claim) -> View:
    return {
        **fields(claim, "id key scope value method counts agent state revision"),
        "review": review_state(record, claim.id, claim.revision),
        "made_at": iso_time(claim.made_at),
    }


def claim_details(record: Record, claim: Claim) -> View:
    return {
        **claim_view(record, claim),
        "revisions": [
            fields(each, "at number agent value counts") for each in record.rows(Revision, parent=claim.id)
        ],
        "reviews": [review_view(each) for each in record.rows(Review, parent=claim.id)],
        "challenges": [challenge_view(each) for each in record.rows(Challenge, parent=claim.id)],
    }
