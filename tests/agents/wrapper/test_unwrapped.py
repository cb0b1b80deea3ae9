"""One set of commands, run bare and under `ops-console run`. Whoever looks on must see no difference."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from ops_bus.home import HOME_VARIABLE, Home
from tests.support.bus import local_bus
from tests.support.job_terminal import JobTerminal, hearing
from tests.support.processes import PROBE, eventually, frozen

WRAPPER = f"{shlex.quote(sys.executable)} -m ops_console run --agent job --"
AWAIT = "await() { until [ -e $1 ]; do sleep 0.02; done; }; export -f await\n"


@pytest.fixture(scope="module")
def bus_home(tmp_path_factory):
    """With a bus, the wrapper has nothing to say itself."""
    with local_bus(home := Home.at(tmp_path_factory.mktemp("home"))):
        yield home


@pytest.fixture
def both(bus_home, tmp_path):
    """What `observe(folder, env)` sees, which must be the same whether $RUN is the wrapper or nothing."""

    def compare(observe):
        results = []
        for name, prefix in [("bare", ""), ("wrapped", WRAPPER)]:
            (folder := tmp_path / name).mkdir()
            env = {"RUN": prefix, "PROBE": PROBE, HOME_VARIABLE: str(bus_home.folder), "TERM": "xterm"}
            # Under a limit on file sizes, Python would write its bytecode cut short.
            results.append(observe(folder, os.environ | env | {"PYTHONDONTWRITEBYTECODE": "1"}))
        assert results[1] == results[0]
        return results[0]

    return compare


@contextmanager
def job(line, folder, env):
    """A shell's line in a session of its own, of which nothing outlives the block."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    argv = ["bash", "-c", AWAIT + line]
    with subprocess.Popen(
        argv, cwd=folder, env=env, start_new_session=True, preexec_fn=hearing, text=True, **options
    ) as process:
        try:
            yield process
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise


# A line for bash, and what it prints.
LINES = {
    "pipes": (
        "printf 'a\\0\\377' | $RUN sh -c 'cat; seq 200000; echo bad >&2; exit 7' 2> >(cat >e) | cksum\n"
        "echo ${PIPESTATUS[1]}; until [ -s e ]; do sleep 0.02; done; cat e",
        "7\nbad\n",
    ),
    "both streams in one pipe, and then the next command": (
        "{ $RUN sh -c 'for n in $(seq 300); do echo a; echo b >&2; done' json; echo c; } 2>&1 | uniq | wc -l",
        "601\n",
    ),
    "both streams in one file, which others write before and after": (
        "{ echo 1; $RUN sh -c 'echo 2; echo 3 >&2; test -f /dev/stdout && echo 4'; echo 5; } >f 2>&1; cat f",
        "1\n2\n3\n4\n5\n",
    ),
    "a file to append to": (
        "echo 1 >f; $RUN sh -c 'echo 2; echo 3 >>f; echo 4 >&2' >>f 2>&1; cat f",
        "1\n2\n3\n4\n",
    ),
    "a full disk": ("$RUN seq 9 2>&1 >/dev/full; echo $?", "No space left on device\n1\n"),
    "a file that grows too large": (
        "ulimit -f 200; trap 'wc -c <f' EXIT; $RUN sh -c 'trap \"\" XFSZ; seq 99999' 2>&1 >>f; echo $?",
        "File too large\n1\n204800\n",
    ),
    "a reader that leaves": ("$RUN yes | head -1; echo ${PIPESTATUS[0]}", "y\n141\n"),
    "a reader that has left": (
        "{ await left; $RUN sh -c 'echo a; echo b >&2'; echo $? >&2; } 2>e | { exec <&-; >left; }; cat e",
        "141\n",
    ),
    "closed streams and further descriptors": (
        "echo in >f; $RUN $PROBE descriptors 7<f 9>&1 <&- 2>&-",
        "[1, 7, 9]\n",
    ),
    "more descriptors than select takes": (
        "ulimit -n 2000; for n in $(seq 1100); do exec {fd}</dev/null; done; $RUN echo hi; echo $?",
        "hi\n0\n",
    ),
    "a descriptor that the command closes": (
        "mkfifo p; (cat p; touch closed) & $RUN bash -c 'echo a >&3; exec 3>&-; await closed' 3>p; echo $?",
        "a\n0\n",
    ),
    "an output that is open only for reading": (
        "$RUN seq 9 2>&1 1</dev/null; echo $?",
        "Bad file descriptor\n1\n",
    ),
    "a script with no #!": ("echo 'echo $1' >s; chmod +x s; PATH=.:$PATH $RUN s hello", "hello\n"),
    "the environment in the C locale": (
        "unset LANG LC_ALL; export LC_CTYPE=C ODD=$'\\377\\n'\n"
        "$RUN env | grep -aEv '^(OPS_|_=|RUN=|PWD)' | cat -v",
        "",
    ),
    "the environment with no locale": ("unset LANG LC_ALL LC_CTYPE; $RUN printenv LC_CTYPE; echo $?", "1\n"),
    "limits, mask, group and session": (
        "ulimit -Sn 200; umask 27; $RUN sh -c 'ulimit -a; umask; $PROBE job $0' $$",
        "0027\nsame group, same session\n",
    ),
    "ignored and blocked signals": (
        "$PROBE deafen $RUN sh -c 'exit 3'; echo $?; $PROBE deafen $RUN $PROBE deafness",
        "3\nignored: SIGCHLD SIGHUP SIGINT, blocked: SIGUSR1\n",
    ),
    "a background child that writes after the exit": (
        "{ $RUN bash -c '(await go; echo late; echo late >&2) &' 2>f; touch go; } | cat\n"
        "until [ -s f ]; do sleep 0.02; done; cat f",
        "late\nlate\n",
    ),
}


@pytest.mark.parametrize(("line", "ends_with"), LINES.values(), ids=LINES)
def test_a_line_prints_the_same(both, line, ends_with):
    def observe(folder, env):
        with job(line, folder, env) as process:
            return (*process.communicate(), process.returncode)

    out, err, status = both(observe)
    assert out.endswith(ends_with) and out and (err, status) == ("", 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_death_by_a_signal_is_death_by_that_signal(both, number):
    def observe(folder, env):
        with job(f"exec $RUN sh -c 'kill -{number:d} $$'", folder, env) as process:
            return process.wait()

    assert both(observe) == -number


def test_each_signal_arrives_once_whether_sent_to_the_process_or_its_group(both):
    sent = [signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGALRM, signal.SIGUSR1]

    def observe(folder, env):
        with job("exec $RUN $PROBE listen", folder, env) as process:
            heard = [process.stdout.readline()]
            for number in sent:
                for send in (os.killpg, os.kill):
                    send(process.pid, number)
                    heard.append(process.stdout.readline())
                    os.kill(process.pid, signal.SIGWINCH)  # A second delivery would come before this one.
                    assert process.stdout.readline() == "SIGWINCH\n"
            process.send_signal(signal.SIGQUIT)
            return heard[1:], process.stdout.read(), process.wait()

    assert both(observe) == ([f"{each.name}\n" for each in sent for _ in range(2)], "", 9)


def test_a_kill_of_the_whole_group_spares_only_what_has_left_it(both):
    def observe(folder, env):
        line = "exec $RUN bash -c \"$PROBE apart bash -c 'echo ready; await go; echo on' & sleep 600\""
        with job(line, folder, env) as process:
            process.stdout.readline()
            os.killpg(process.pid, signal.SIGKILL)
            status = process.wait()
            (folder / "go").touch()
            return status, process.stdout.read()

    assert both(observe) == (-signal.SIGKILL, "on\n")


@pytest.mark.parametrize("fate", ["killed", "frozen"])
def test_the_work_goes_on_without_the_wrapper(both, fate):
    def observe(folder, env):
        line = "exec $RUN bash -c 'echo ready; await go; seq 300000; echo said >&2; echo last' 2>f"
        with job(line, folder, env) as process:
            process.stdout.readline()
            with frozen(process.pid):
                if not env["RUN"]:
                    process.send_signal(signal.SIGCONT)
                elif fate == "killed":
                    process.kill()
                (folder / "go").touch()
                lines = sum(1 for _ in iter(process.stdout.readline, "last\n"))
            return lines, process.stdout.read(), (folder / "f").read_text()

    assert both(observe) == (300000, "", "said\n")


@contextmanager
def shell_on_a_terminal(folder, env):
    with JobTerminal(["bash", "--norc", "--noediting", "-i"], folder, env | {"PS1": "ready>"}) as terminal:
        terminal.expect("ready>")
        yield terminal


def test_a_terminal_is_a_terminal(both):
    answers = {"stdin?": "one\n", "password?": "two\n", "key?": "3", "pager?": "4", "editor?": "5"}

    def observe(folder, env):
        with shell_on_a_terminal(folder, env) as terminal:
            terminal.type("$RUN $PROBE terminal\n")
            for prompt, keys in answers.items():
                terminal.expect(prompt)
                terminal.type(keys)
            terminal.expect("resize!")
            terminal.resize(50, 132)
            terminal.expect("ready>")
            return terminal.shown, terminal.modes()

    output, _ = both(observe)
    assert output.endswith(
        b"[True, True, True] 24x80\r\nstdin?one\r\npassword?key?pager?editor?resize!\r\n"
        b"one two 3 4 5 50x132\r\nready>"
    )


def test_ctrl_c_ends_a_shells_loop(both):
    def observe(folder, env):
        loop = "for n in 1 2; do $RUN sh -c 'echo round $0; exec sleep 600' $n; done"
        with JobTerminal(["bash", "-c", loop], folder, env) as terminal:
            terminal.expect("round 1\r\n")
            terminal.type("\x03")
            return terminal.process.wait(60)

    assert both(observe) == -signal.SIGINT


@pytest.mark.parametrize("launcher", ["", "$PROBE lead"], ids=["in the job's group", "in its own group"])
def test_ctrl_z_pauses_and_fg_resumes(both, launcher):
    def observe(folder, env):
        with shell_on_a_terminal(folder, env) as terminal:
            terminal.type(f"$RUN {launcher} sh -c 'echo $$ >pid; while read a; do echo got $a; done'\n1\n")
            terminal.expect("got 1")
            terminal.type("\x1a")
            terminal.expect("Stopped")
            paused = psutil.Process(int((folder / "pid").read_text())).status()
            terminal.type("fg\n2\n")
            terminal.expect("got 2")
            terminal.type("\x03")
            terminal.expect("ready>")
            terminal.type("echo status $?\n")
            terminal.expect("status 130")
            return paused

    assert both(observe) == psutil.STATUS_STOPPED


def test_a_command_that_suspends_itself_gives_the_terminal_back_and_can_be_continued_by_its_id(both):
    def observe(folder, env):
        with shell_on_a_terminal(folder, env) as terminal:
            terminal.type(
                "set -b; $RUN sh -c 'echo $$ >pid; kill -TSTP $$; echo on; kill -TSTP $$; exit 7'\n"
            )
            terminal.expect("Stopped")
            terminal.type("fg\n")
            terminal.expect("on\r\n")
            terminal.expect("Stopped")
            os.kill(int((folder / "pid").read_text()), signal.SIGCONT)
            terminal.expect("Exit 7")

    both(observe)


def test_a_terminal_that_hangs_up_is_heard_once_and_takes_no_more_output(both):
    def observe(folder, env):
        script = "trap 'echo hup >>f' HUP; echo ready; until [ -s f ]; do sleep 0.02; done\n"
        script += "while echo more; do sleep 0.02; done; exit 5"
        with JobTerminal(["bash", "-c", 'exec $RUN sh -c "$0"', script], folder, env) as terminal:
            terminal.expect("ready")
            terminal.hang_up()
            eventually(lambda: terminal.process.poll() is not None)
            return terminal.process.returncode, (folder / "f").read_text()

    assert both(observe) == (5, "hup\n")
