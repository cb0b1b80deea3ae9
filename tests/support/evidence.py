"""Any evidence at all, for property tests."""

from typing import get_args

from hypothesis import strategies as st

from ops_bus.endings import Evidence, Sign, Witness

EVIDENCE = st.builds(
    Evidence,
    witness=st.sampled_from(get_args(Witness)),
    sign=st.sampled_from(get_args(Sign)),
    reason=st.sampled_from(["One.", "Another."]),
)
