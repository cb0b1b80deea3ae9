"""What is held back of a text that comes in pieces. `tests/agents/output` has the arbitrary splits."""

import pytest

from ops_bus import credentials
from ops_bus.masking import mask
from ops_bus.masking.flowing import CONTEXT, FlowingText, safe_cut

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    ("start", "secret", "rest"),
    [
        ("using ", TOKEN, " now"),
        ("password=", "hunter-two", " now"),
        ("postgres://app:", "s3cr3t-pw", "@db/shop"),
        ("the pin is ", "zebra quartz", " now"),
    ],
)
def test_no_start_of_a_line_shows_the_start_of_its_secret(start, secret, rest):
    credentials.learn({"zebra quartz": "$PIN"})
    line = start + secret + rest
    previews = [FlowingText().preview(line[:length]) for length in range(len(line) + 1)]
    assert not [each for each in previews if secret[:5] in each]
    assert previews[-1] == mask(line)


def test_a_line_waits_only_if_the_next_may_show_it_to_be_secret():
    text, wide = FlowingText(), "aB3d" * 16 + "\n"
    assert text.add("plain\n" + wide) == "plain\n"
    assert text.add("more\n") == wide + "more\n"
    assert (text.add(wide), text.add("", is_last=True)) == ("", wide)


@pytest.mark.parametrize("first", range(6))
def test_no_line_of_a_key_gets_out_while_later_ones_wait(first):
    text, line = FlowingText(), "aB3dX9kQ" * 8 + "\n"
    assert text.add(line * first) + text.add(line * (5 - first)) + text.add("end\n") == "[masked]\nend\n"


def test_a_long_line_is_not_cut_in_a_secret():
    line = "word " * CONTEXT + TOKEN + " word" * CONTEXT
    cut = safe_cut(line, line.index(TOKEN) + 10)
    assert cut and mask(line[:cut]) + mask(line[cut:]) == mask(line) != line
