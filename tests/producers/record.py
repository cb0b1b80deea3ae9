"""Writes `tests/recordings/otlp/` again: what real producers send, beside what the model really did."""

import gzip
import json
import re
import tempfile
from pathlib import Path

import click

from tests.clis import sandbox
from tests.producers import producers
from tests.producers.capture import Receiver
from tests.producers.plots import plots
from tests.producers.truth import counts
from tests.support.paths import ROOT

RECORDINGS = ROOT / "tests/recordings/otlp"
TITLES = {
    producers.PYDANTIC_AI: "subagent structured private",
    producers.VERCEL_AI: "side-by-side step-limit too-many",
    producers.GOOGLE_ADK: "subagent streaming",
    producers.STRANDS: "cut-off",
    producers.SMOLAGENTS: "subagent bad-key",
    producers.OPENINFERENCE: "long",
    producers.OPENLLMETRY: "server-error",
    producers.PYDANTIC_AI_TWICE: "healthy",
    producers.GENAI_OPENAI_TWICE: "streaming",
}


@click.command()
@click.argument("only", default="")
def main(only):
    """ONLY is a regular expression for PRODUCER-TITLE."""
    sandbox.enter(producers.FOLDER, "producers")
    RECORDINGS.mkdir(exist_ok=True)
    for producer, titles in TITLES.items():
        for title in titles.split():
            if re.search(only, name := f"{producer.name}-{title}"):
                text = json.dumps(record(producer, plots(producer)[title]))
                (RECORDINGS / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
                click.echo(name)


def record(producer, plot):
    variables = producers.exporting("site-check") | producer.content
    with (
        tempfile.TemporaryDirectory(prefix="producers-") as folder,
        plot.stage(producer, Path(folder)) as stage,
        Receiver() as receiver,
    ):
        stage.environment |= variables | {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url}
        plot.see_through(stage, process := stage.start(plot.command(stage)))
    true = counts(stage.model.replies())
    return {
        "ending": plot.ending,
        "exit_status": process.returncode,
        "runs": 2 if plot.beside and not producer.is_bare else 1,
        **true,
        "input_tokens_with_cache": sum(true["tokens"].values()) - true["tokens"]["output"],
        "env": variables,
        "requests": receiver.requests(stage),
    }


if __name__ == "__main__":
    main()
