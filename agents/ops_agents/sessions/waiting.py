"""What a live session is waiting for, by its hooks and its records together."""

from collections.abc import Iterable

from msgspec.structs import replace

from ops_agents.clis.reader import Reader, after_error
from ops_agents.sessions.progress import Progress
from ops_agents.sessions.standing import UNPROMPTED, WORKING, SessionState, waiting_after

_FIRST_PROMPT_WITHIN = 30.0  # A headless session has its prompt at once. Any other waits for a person.
_QUICK_RETRIES = 10.0  # A CLI that has been told a reset time may still get through so soon.


def waiting(
    progress: Progress, readers: Iterable[Reader], now: float, *, attended: bool | None, patience: float
) -> SessionState:
    """`patience` is how long the CLI may go on retrying, with no reset time, before that counts as a wait."""
    standing = progress.standing
    is_retrying = bool(standing.until) and now - progress.heard_at >= _QUICK_RETRIES  # By a hook's word.
    for reader in readers:
        ending, limit = reader.ending, reader.limit
        # No hook follows an interrupt, nor an error in some CLIs.
        is_news = ending is not None and (ending.at or now) > max(progress.heard_at, progress.judged_from)
        if ending and ending.sign == "failed" and (is_news or standing.sign == "failed"):
            is_retrying = False
            is_limit = bool(limit) or standing.status == "rate_limited"
            standing = waiting_after(ending, is_limit, (limit and limit.resets_at) or standing.until)
        elif ending and ending.sign == "interrupted" and is_news:
            standing = SessionState(status="idle", reason=ending.sentence)
        elif limit and progress.judged_from < limit.since <= now - (
            _QUICK_RETRIES if limit.resets_at else patience
        ):
            return waiting_after(after_error(limit.message, is_limit=True), True, limit.resets_at)
    if standing.sign == "failed" and attended is False and not is_retrying:
        return WORKING  # It is about to exit, and its ending tells the rest.
    if standing == UNPROMPTED and progress.heard_at and now - progress.began_at > _FIRST_PROMPT_WITHIN:
        return replace(standing, status="idle")
    return standing
