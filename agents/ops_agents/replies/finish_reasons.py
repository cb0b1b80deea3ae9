"""Every provider's words for why a reply ended. Gateways and frameworks pass on one another's."""

from ops_agents.replies.reply import Ending

_WORDS = {  # The gravest first.
    Ending.ERROR: """
        error failed cancelled server_timeout schema_enforcement_failed insufficient_system_resource
        malformed_function_call malformed_response malformed_model_output malformed_tool_use
        unexpected_tool_call too_many_tool_calls missing_thought_signature language""",
    Ending.REFUSED: """
        refusal content_filter content_filtered guardrail_intervened
        safety recitation blocklist prohibited_content spii model_armor image_safety""",
    Ending.CUT_OFF: """
        length max_tokens max_output_tokens incomplete continuation
        model_length context_exceeded model_context_window_exceeded""",
    Ending.PAUSED: "pause_turn compaction suspended queued in_progress steered",
    Ending.WHOLE: """
        stop end_turn stop_sequence eos eos_token complete completed
        tool_use tool_call tool_calls function_call""",
}
_KNOWN = {word: ending for ending, words in _WORDS.items() for word in words.split()}
_GRAVITY = list(_WORDS)


def ending_of(*words: str) -> tuple[Ending, str]:
    """The gravest ending that one of the words names, and that word. If none is known, the ending is not."""
    known = [(ending, word) for word in words if (ending := _KNOWN.get(word.lower()))]
    unknown = Ending.UNKNOWN, next(filter(None, words), "")
    return min(known, key=lambda each: _GRAVITY.index(each[0]), default=unknown)
