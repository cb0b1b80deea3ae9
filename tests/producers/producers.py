"""How each producer is started, and pointed at the model server. `pins/` has their versions."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from tests.clis.apis import Anthropic, Google
from tests.clis.programs import KEY, Program
from tests.clis.sandbox import PLATFORM
from tests.clis.script import SUBTASK, Reply, Tool, call
from tests.producers.chat import Chat
from tests.support.paths import ROOT

FOLDER = ROOT / ".producers"
PROGRAMS = Path(__file__).with_name("programs")
CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@dataclass(frozen=True, eq=False)
class Producer(Program):
    name: str
    source: str
    api: object = field(default_factory=Chat)
    content: dict = field(default_factory=dict)  # The variables that show content, if it is hidden without.
    is_bare: bool = False  # It has a span for each call, and none for the agent.
    on_empty: str = "stops"  # Or "raises"; or "asks again" until its limit of steps.
    reports_cache: bool = True  # If not, it counts what was read from the cache as any other input.
    answers_by: str = ""  # The tool that takes its answer.
    task_argument: str = "task"  # Of the tool that is a subagent.

    @property
    def path(self):
        return FOLDER / self.name / "bin/opentelemetry-instrument"

    def command(self, prompt):
        return [str(self.path.with_name("python")), self.source, prompt]

    def set_up(self, home, work, url):
        for name in (self.source, "shop.py"):
            shutil.copy(PROGRAMS / name, work)
        return {
            "openai": {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY},
            "anthropic": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY},
            "google": {"GOOGLE_GEMINI_BASE_URL": url, "GOOGLE_API_KEY": KEY},
        }[self.api.provider]

    def says(self, text):
        """The reply with which it ends well."""
        return call(Tool(self.answers_by, {"answer": text})) if self.answers_by else Reply(text)

    def delegate(self, wanted, request):
        return "count", {self.task_argument: SUBTASK}

    def side_reply(self, request):
        return None


class NodeProducer(Producer):
    @property
    def path(self):
        return FOLDER / self.name / f"node_modules/node-{PLATFORM}/bin/node"

    def command(self, prompt):
        return [self.source, prompt]

    def set_up(self, home, work, url):
        (work / "node_modules").symlink_to(FOLDER / self.name / "node_modules")
        cache = {"NODE_COMPILE_CACHE": str(FOLDER / self.name / "compiled")}
        return super().set_up(home, work, f"{url}/v1") | cache


def exporting(service):
    """The exporter's variables, but for its endpoint. Python's launcher would otherwise choose gRPC."""
    return {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf", "OTEL_SERVICE_NAME": service}


SPAN_ONLY = {CAPTURE: "span_only"}

PYDANTIC_AI = Producer("pydantic-ai", "with_pydantic_ai.py", on_empty="raises")
VERCEL_AI = NodeProducer("vercel-ai", "with_vercel.mjs", Anthropic())
GOOGLE_ADK = Producer("google-adk", "with_adk.py", Google(), SPAN_ONLY, task_argument="request")
STRANDS = Producer("strands", "with_strands.py")
SMOLAGENTS = Producer(
    "smolagents", "with_smolagents.py", on_empty="asks again", reports_cache=False, answers_by="final_answer"
)
GENAI_OPENAI = Producer("genai-openai", "with_openai.py", content=SPAN_ONLY, is_bare=True)
OPENAI_V2 = Producer(
    "openai-v2", "with_openai.py", content={CAPTURE: "true"}, is_bare=True, reports_cache=False
)
OPENINFERENCE = Producer("openinference", "with_openai.py", is_bare=True)
OPENLLMETRY = Producer("openllmetry", "with_openai.py", is_bare=True)
ANTHROPIC = Producer(
    "anthropic",
    "with_anthropic.py",
    Anthropic(),
    {"ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE": "content"},
    is_bare=True,
)
# OpenInference reports each call of these a second time.
PYDANTIC_AI_TWICE = Producer("pydantic-ai-twice", "with_pydantic_ai.py", on_empty="raises")
GENAI_OPENAI_TWICE = Producer("genai-openai-twice", "with_openai.py", content=SPAN_ONLY, is_bare=True)

PRODUCERS = (
    *(PYDANTIC_AI, VERCEL_AI, GOOGLE_ADK, STRANDS, SMOLAGENTS, GENAI_OPENAI, OPENAI_V2, OPENINFERENCE),
    *(OPENLLMETRY, ANTHROPIC, PYDANTIC_AI_TWICE, GENAI_OPENAI_TWICE),
)
