"""How often unrelated deaths are diagnosed, and how often a shared deadline is.

The draws are seeded, so the figures do not depend on the machine. The thresholds were chosen on these models.
"""

from tests.benchmarks.figure import Figure
from tests.support.endings import MODELS, share_diagnosed

AGENTS = 5000


def measure():
    for name, draw in MODELS.items():
        for deaths, limit in ((4, 1), (10, 2)):
            share = share_diagnosed(draw, deaths, AGENTS)
            yield Figure(f"false diagnoses in {deaths} deaths, {name}", 100 * share, "%", at_most=limit)
    for deaths, blur in ((4, 0.02), (6, 0.08)):

        def at_a_deadline(dice, blur=blur):
            return 2, dice.randint(8, 16), dice.uniform(300 * (1 - blur), 300 * (1 + blur))

        share = share_diagnosed(at_a_deadline, deaths, AGENTS)
        yield Figure(
            f"found: {deaths} deaths within {blur:.0%} of one deadline", 100 * share, "%", at_least=95
        )
