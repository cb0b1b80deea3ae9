"""From a stream's bytes to masked lines, however the stream is split."""

import base64
import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.output.lines import Lines
from ops_bus import credentials
from ops_bus.masking import mask
from ops_bus.masking.flowing import FlowingText

TOKEN = "ghp_" + "a1B2" * 9
KEY_BODY = "".join(base64.b64encode(random.Random(n).randbytes(48)).decode() + "\n" for n in range(5))
PARTS = [
    "an ordinary line\n",
    "naïve ☃\n",
    "\n",
    f"using {TOKEN} now\n",
    f"\x1b[31m{TOKEN[:9]}\x1b[0m{TOKEN[9:]}\n",
    "password = hunter-two\n",
    "Authorization: Bearer abc123def456ghi789\n",
    "connecting to postgres://app:s3cr3t-pw@db/shop\n",
    "the pin is zebra quartz\n",
    "+ echo Zq8wXk29LmPv73Rt\n+ docker login --password-stdin\n",
    "- name: DB_PASSWORD\n  value: walrus-99\n",
]
KEYS = [
    f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_BODY}-----END RSA PRIVATE KEY-----\n",
    f"a key with no first line:\n{KEY_BODY}and what follows it\n",
]


def kept(*chunks):
    lines, text = Lines(), FlowingText()
    return "".join(text.add(lines.add(each)) for each in chunks) + text.add(lines.end(), is_last=True)


@given(st.randoms(use_true_random=True))
def test_masking_across_any_splits_is_masking_the_whole(chance):
    """With one key, since `mask` hides all that stands between two."""
    credentials.learn({"zebra quartz": "$PIN"})
    parts = chance.sample([*PARTS, chance.choice(KEYS)], k=8)
    data = "".join(parts).encode()
    cuts = sorted(chance.choices(range(len(data)), k=chance.randrange(30)))
    assert kept(*(data[start:end] for start, end in pairwise([0, *cuts, None]))) == mask(data.decode())


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"10%\r50%\r100%\ndone", "100%\ndone\n"),
        (b"from a terminal\r\nwiped\r     \r\n", "from a terminal\nwiped\n"),
        (b"\xff\xfe binary\n", "\ufffd\ufffd binary\n"),
    ],
)
def test_lines_are_as_a_terminal_leaves_them(data, text):
    assert kept(data) == kept(*(bytes([byte]) for byte in data)) == text


def test_a_line_without_end_is_given_in_parts():
    lines, chunk = Lines(), b"word " * 10_000
    given = lines.add(chunk) + lines.add(chunk)
    assert len(lines.unfinished) < len(chunk) and given + lines.unfinished == 2 * chunk.decode()


def test_a_line_whose_start_was_skipped_is_dropped():
    lines = Lines()
    lines.add(b"pass")
    lines.tear()
    assert (lines.add(b"unter-two\nwhole\n"), lines.dropped) == ("whole\n", len("passunter-two\n"))
