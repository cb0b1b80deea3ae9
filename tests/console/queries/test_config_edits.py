from ops_bus.config.file import parse_config
from ops_console.queries.watch import edits_not_in_force


def test_a_key_that_is_only_implied_is_put_in_words(timeline):
    edits = edits_not_in_force(parse_config('[review]\ncommand = ["true"]'), timeline.commit())
    assert {"review: the watch starts the reviewer", "review.reviewer: unset -> reviewer"} <= set(edits)
    assert not any("afresh" in edit for edit in edits)
