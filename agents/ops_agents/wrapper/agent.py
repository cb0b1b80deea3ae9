"""What an execution's sessions amount to: the evidence of its ending, and whether it can be resumed."""

from collections.abc import Sequence

from ops_agents.clis.contract import Cli
from ops_agents.clis.reader import OUR_PROMPT, after_error
from ops_agents.clis.registry import CLIS, cli_run_by
from ops_agents.intake import Intake
from ops_agents.replies.empty_replies import BLANK
from ops_agents.replies.providers import classify
from ops_agents.replies.reply import last_words
from ops_agents.replies.troubles import names_a_limit
from ops_agents.sessions.session import WatchedSession
from ops_agents.sessions.state import evidence_of
from ops_agents.wrapper.listener import Listener
from ops_agents.wrapper.plan import ResumePoint
from ops_bus.endings import Evidence, decide


def is_resumable(argv: Sequence[str]) -> bool:
    """Whether the wrapper can resume this command's session, going by the command line alone."""
    cli = cli_run_by(argv)
    return bool(cli and _resume_command(cli, argv, "?", "?"))


def command_at(point: ResumePoint, argv: Sequence[str], prompt: str) -> Sequence[str]:
    """The command line that continues the point's session with this prompt, or else `argv`."""
    if not point.session:
        return argv
    cli = CLIS[point.cli]
    if not point.has_replied and (task := cli.prompt_of(cli.parse(argv))):
        prompt = f"{prompt}\n\nYour task: {task}"
    return _resume_command(cli, argv, point.session, OUR_PROMPT + prompt) or argv


def _resume_command(cli: Cli, argv: Sequence[str], session: str, prompt: str) -> list[str]:
    line = cli.parse(argv)
    return [] if cli.prompt_of(line) is None else cli.resume_command(line, session, prompt)


class WrappedAgent:
    """Judges the agent in one execution, by what the listener has found."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._sessions = listener.sessions
        self._argv = listener.sessions.argv
        self._printed_error = ""

    def read_last_words(self, output: str) -> None:
        """Those of a command that has failed by itself."""
        if (cli := self._listener.cli) and not self.error[0]:
            self._printed_error = cli.error_in(output)

    @property
    def main(self) -> WatchedSession | None:
        """The session of a command that is the CLI itself, perhaps under another name, and not a script."""
        listener = self._listener
        if listener.cli:
            own = (each for each in self._sessions.current.values() if each.cli is listener.cli)
            return listener.streaming or next(own, None)
        if listener.streaming is None:
            return None
        line = listener.streaming.cli.parse(self._argv)
        asks_for_a_stream = line.has("--json") or line.value("--output-format", "-o") == "stream-json"
        return listener.streaming if asks_for_a_stream else None

    @property
    def is_a_cli(self) -> bool:
        return bool(self._listener.cli or self.main)

    @property
    def can_resume(self) -> bool:
        return bool((main := self.main) and _resume_command(main.cli, self._argv, "?", "?"))

    def resume_point(self, earlier: ResumePoint) -> ResumePoint:
        if not (self.can_resume and (main := self.main)):
            return earlier
        has_replied = earlier.has_replied or self._sessions.turns > 0
        return ResumePoint(cli=main.cli.name, session=main.progress.origin.session, has_replied=has_replied)

    @property
    def error(self) -> tuple[str, float | None]:
        """The error that ended or holds its session, not masked, and the reset if that is a usage limit."""
        if self._printed_error:
            return self._printed_error, None
        session = self.main if self.is_a_cli else self._deciding_session()
        error, until = session.error() if session else ("", None)
        return error or (self._listener.telemetry.error if self._listener.telemetry else ""), until

    @property
    def has_finished(self) -> bool:
        """Whether its turn is over and no nudge would help, though its process may linger."""
        main = self.main if self._listener.cli else None  # A script may have more to do.
        if main is None or any(each.awaits_subagent for each in main.readers.values()):
            return False
        evidence = main.evidence()
        latest = [each for each in evidence if each.witness == "stream"] or evidence
        signs = {each.sign for each in latest}
        return "torn" not in signs and not signs.isdisjoint({"done", "failed", "looped"})

    @property
    def is_at_work(self) -> bool:
        """Whether a model is meant to be taking turns, so that mere output is no progress."""
        if self._listener.telemetry and self._listener.telemetry.is_at_work:
            return True
        sessions = list(self._sessions.current.values())[-1:]
        return bool(self.main) or any(decide(each.evidence()).sign == "torn" for each in sessions)

    @property
    def empty_cause(self) -> str:
        readers = self.main.readers.values() if self.main else ()
        causes = (reader.last_reply.cause for reader in readers if reader.last_reply)
        return next(filter(None, causes), "") or classify(self._listener.output.text).cause or BLANK

    def evidence(self, *, exited_well: bool) -> list[Evidence]:
        cli, main = self._listener.cli, self.main
        if not cli and not main:
            return self._evidence_of_script(exited_well=exited_well)
        evidence = main.evidence() if main else []
        if error := self._printed_error:
            seen = after_error(error, is_limit=names_a_limit(error))
            evidence.append(evidence_of("stream", seen, Intake(self._sessions.config), attended=False))
        is_asked = cli is not None and cli.prompt_of(cli.parse(self._argv)) is not None
        if is_asked and exited_well and not self._listener.output.is_a_stream:
            sign, reason = last_words(classify(self._listener.output.text))
            # Some CLIs print all their words, so text proves no answer where the records show none.
            if not evidence or (sign != "done" and decide(evidence).sign == "torn"):
                evidence.append(Evidence(witness="stream", sign=sign, reason=reason))
        return evidence

    def _evidence_of_script(self, *, exited_well: bool) -> list[Evidence]:
        session, listener = self._deciding_session(), self._listener
        evidence = session.evidence(of_every_prompt=True) if session else []
        if listener.telemetry:
            has_other_witness = bool(session or listener.notes.verdict() or listener.is_adopted)
            evidence += listener.telemetry.evidence(
                exited_well=exited_well, has_other_witness=has_other_witness
            )
        return evidence

    def _deciding_session(self) -> WatchedSession | None:
        """A script's last session that went badly, or else its last. Of tries at a task, the last counts."""
        sessions = (
            each for id, each in self._sessions.current.items() if id not in self._listener.answered_for
        )
        latest_tries = {_task_of(each): each for each in sessions}.values()
        tries = {each: seen for each in latest_tries if (seen := each.evidence(of_every_prompt=True))}
        bad = [each for each, seen in tries.items() if decide(seen).outcome not in ("done", "stopped")]
        return next(reversed(bad or tries), None)


def _task_of(session: WatchedSession) -> tuple[str, str]:
    tasks = ((reader.folder, reader.task) for reader in session.readers.values() if reader.task)
    return next(tasks, ("", session.progress.origin.session))
