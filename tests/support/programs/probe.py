"""Tells what a process finds around it, or starts another in some state. The first argument says which."""

import os
import select
import signal
import sys
import termios
import tty


def descriptors():
    print([each for each in range(64) if os.path.lexists(f"/dev/fd/{each}")])


def job(shell):
    group = "same" if os.getpgrp() == os.getpgid(int(shell)) else "another"
    session = "same" if os.getsid(0) == os.getsid(int(shell)) else "another"
    print(f"{group} group, {session} session")


def deafen(*argv):
    for each in (signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
        signal.signal(each, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR1])
    os.execvp(argv[0], argv)


def deafness():
    others = set(signal.Signals) - {signal.SIGPIPE, signal.SIGXFSZ}
    ignored = sorted(each.name for each in others if signal.getsignal(each) == signal.SIG_IGN)
    blocked = [each.name for each in signal.pthread_sigmask(signal.SIG_BLOCK, [])]
    print(f"ignored: {' '.join(ignored)}, blocked: {' '.join(blocked)}")


def apart(*argv):
    os.setsid()
    os.execvp(argv[0], argv)


def lead(*argv):
    os.setpgid(0, 0)
    os.execvp(argv[0], argv)


def listen():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    print("listening", flush=True)
    while (heard := signal.sigwait(signal.valid_signals())) != signal.SIGQUIT:
        print(heard.name, flush=True)
    sys.exit(9)


def terminal():
    """Asks as a script, as sudo, as curses, as less and as Vim do."""
    print([os.isatty(each) for each in range(3)], size())
    answers = [input("stdin?")]
    with open("/dev/tty", "r+b", buffering=0) as own:  # noqa: PTH123
        answers.append(ask("password?", modes_of=own.fileno(), keys_from=own.fileno()))
    answers.append(ask("key?", modes_of=1, keys_from=0))
    by_name = os.open(os.ttyname(2), os.O_RDONLY)
    answers.append(ask("pager?", modes_of=by_name, keys_from=by_name))
    os.dup2(2, 0)
    answers.append(ask("editor?", modes_of=0, keys_from=0, polls=True))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
    before = size()
    print("resize!")
    while signal.sigwait([signal.SIGWINCH]) and size() == before:
        pass
    print(*answers, size())


def ask(prompt, modes_of, keys_from, polls=False):
    modes = termios.tcgetattr(modes_of)
    tty.setcbreak(modes_of)
    print(prompt, end="", flush=True)
    if polls:
        select.select([keys_from], [], [])
    answer = os.read(keys_from, 99).decode().strip()
    termios.tcsetattr(modes_of, termios.TCSANOW, modes)
    return answer


def size():
    columns, lines = os.get_terminal_size(1)
    return f"{lines}x{columns}"


globals()[sys.argv[1]](*sys.argv[2:])
