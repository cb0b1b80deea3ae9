"""The nights, with their verdicts."""

from tests.clis.night import WRAPPED
from tests.producers.night import STANDING, Night
from tests.producers.plots import plots
from tests.producers.producers import (
    GENAI_OPENAI_TWICE,
    OPENINFERENCE,
    PRODUCERS,
    PYDANTIC_AI,
    SMOLAGENTS,
    VERCEL_AI,
)

PULSE = {"OTEL_PYTHON_SDK_INTERNAL_METRICS_ENABLED": "true", "OTEL_METRIC_EXPORT_INTERVAL": "1000"}
FRAMEWORKS = [producer for producer in PRODUCERS if not producer.is_bare]
BARE = [producer for producer in PRODUCERS if producer.is_bare]
RAISING = [producer for producer in FRAMEWORKS if producer.on_empty == "raises"]
QUIET = [producer for producer in FRAMEWORKS if producer not in RAISING]
HIDING = [producer for producer in PRODUCERS if producer.content and producer is not GENAI_OPENAI_TWICE]
NIGHTS = []


def add(title, states, ways=(WRAPPED, STANDING), producers=PRODUCERS, plot="", also=(), **rest):
    """A night for each way and producer. A bad ending is an incident of that kind."""
    states = tuple(states.split())
    incidents = frozenset({*states, *also} - {"done", "unknown"})
    for producer in producers:
        for way in ways:
            its_plot = plots(producer)[plot or title]
            terms = {"is_patient": way == WRAPPED} | rest
            NIGHTS.append(Night(producer, way, title, its_plot, states, incidents, **terms))


# These mostly wait, so they start first. Only metrics that come by the clock make silence a death.
add("slow-reply", "done", [STANDING], FRAMEWORKS, is_patient=True)
add("kill", "failed", [WRAPPED])
add("kill", "lost", [STANDING])
add("kill-with-pulse", "lost", [STANDING], plot="kill", variables=PULSE, is_patient=True)

add("healthy", "done")
add("streaming", "done", [STANDING])
add("structured", "done", producers=[PYDANTIC_AI])
add("long", "done", producers=[OPENINFERENCE, SMOLAGENTS, GENAI_OPENAI_TWICE])  # Past 128 attributes.
add("subagent", "done")
add("loop", "done", also=["loop"])
add("bad-key", "failed", [STANDING])
add("silent-stop", "silent_stop", producers=QUIET + BARE)
add("silent-stop", "failed", producers=RAISING)
add("step-limit", "silent_stop", producers=[VERCEL_AI])

# A hidden reply may have been empty, and many hidden calls are no loop. This plot has one call in a turn,
# since hidden bare calls do not say how many there were.
add("hidden", "unknown", producers=HIDING, plot="long", shows_content=False)
add("private", "unknown", producers=[PYDANTIC_AI, VERCEL_AI])

add("side-by-side", "silent_stop", [WRAPPED], QUIET + BARE)
add("side-by-side", "failed", [WRAPPED], RAISING)
add("side-by-side", "done silent_stop", [STANDING], QUIET)
add("side-by-side", "done failed", [STANDING], RAISING)
add("side-by-side", "silent_stop", [STANDING], BARE)
