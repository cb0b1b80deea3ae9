import base64
import random

import pytest

from ops_agents.intake import ending, excerpt

LINES = [base64.b64encode(random.Random(seed).randbytes(48)).decode() for seed in range(50)]
LINES[-1] = LINES[-1][:24]
KEY = ["-----BEGIN PRIVATE KEY-----", *LINES, "-----END PRIVATE KEY-----"]


@pytest.mark.parametrize(
    "prefix", ["", "-", "+", "web-1  | ", "{n:6}\t", "2027-01-01T07:00:00Z keys/a.pem: "]
)
@pytest.mark.parametrize("part", [slice(None), slice(9, None), slice(-3, None), slice(9, -1)], ids=str)
def test_no_line_of_a_private_key_is_kept_whatever_stands_before_it_and_wherever_it_is_cut(prefix, part):
    text = "".join(f"{prefix.format(n=n)}{line}\n" for n, line in enumerate(KEY[part])) + "\nIt failed."
    for shown in (ending(text, 3000), excerpt(text, 1000), excerpt(text, 300)):
        assert [line for line in LINES if line[:12] in shown or line[-12:] in shown] == []
    assert ending(text, 3000).endswith("[masked]\n\nIt failed.")
