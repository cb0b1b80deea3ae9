"""What a single line of output says of a failure."""

import re
from enum import IntEnum


class Weight(IntEnum):
    """How well a line explains a failure."""

    NOISE = 0  # A frame, a hint, a warning or a rule.
    PLAIN = 1
    ECHO = 2  # It says only that something before it failed.
    COMPLAINT = 3  # It has a word of failure.
    ERROR = 4  # It is written as programs write errors.


_NOISE = re.compile(
    r"^[\W_]*$|^\++ |--:--:--|^\s*% Total"  # rules, a shell's trace, curl's meter
    r"|^\s*File \".*\", line \d|^Traceback \(|^During handling of|^The above exception"  # Python
    r"|^\s+(?:at \S|node:|\.\.\. \d+ more|\S.*\.[cm]?[jt]s:\d+:\d+\)?$)|^Node\.js v\d"  # other stacks
    r"|^\s+\w+: (?:.*,|'\w+'|\d+)$"  # an error's properties
    r"|^\s*\d* *\||^\s+--> |^[\s~]*\^"  # a compiler's excerpt, and what points into it
    r"|^\S+: (?:Enter|Leav)ing directory|\] Error \d+ \(ignored\)$"  # make
    r"|^\s*(?:# Subtest: |=== RUN |▶ )"  # a test's name, before its verdict
    r"|^npm (?:ERR!|error)(?: *$| (?:code|errno|syscall|path|A complete log|Log files|To see|Did you) |   )"
    r"|^(?:\S+: )?(?i:try |see |usage:|please |for (?:more|further) |more details |and the repository)"
    r"|(?i:^\W*(?:\S+ ){0,4}\W?(?:hint|help|note|notice|warn|warning)(?:[]:]| {2}))"
    r"|\b(?:WARN|WARNING)\b|\wWarning\b"
)
_ECHO = re.compile(
    r"^g?make(?:\[\d+\])?: (?:\*\*\* (?:\[|Waiting for|Deleting)|Target .* not remade)"
    r"|^collect2: |^ninja: build stopped|^compilation terminated|^cc1\w*: (?:all|some) warnings"
    r"|^rsync(?: error: .*\(code \d+\)|: connection unexpectedly closed)|^curl failed to verify"
    r"|due to previous errors?|Error is not recoverable|^tar: Child returned|^Execution of .* aborted"
    r"|^(?:error|fatal): (?:failed to push some|Could not read from remote|could not (?:compile|apply)"
    r"|aborting due|the remote end hung|Exiting because|test failed|early EOF)"
    r"|^Automatic merge failed|^Could not apply |^Merge with strategy"
    r"|^npm (?:ERR!|error) (?:command|Lifecycle|Exit status|Failed at|This is)|ELIFECYCLE"
    r"|CalledProcessError|^SystemExit: -?\d+|^(?:\w*Error: |error )?Command failed"
    # The totals of a test run.
    r"|^[=! ]*(?:Interrupted: |stopping after |Found |Tests?:? +|Test Suites: +)?[1-9]\d* (?:fail|error)"
    r"|^\W fail [1-9]|^FAILED \(|^test result: FAILED"
    # A script's own last words.
    r"|(?i:\b(?:exit(?:ed|ing)?|failed|finished|returned)(?: with)?(?: non-zero)?(?: (?:exit|error|return))?"
    r" (?:code|status):? ?\d{1,3}\W*$)"
    r"|(?i:^[\W\d]*(?:(?:error|fatal)\W+)?(?:\w+ )?(?:failed|aborted|aborting|giving up)\W*$)"
    r"|(?i:^[\W\d]*(?:(?:error|fatal)\W+)?(?:[\w.-]+ ){0,3}(?:failed|error|error occurred|went wrong)\W+"
    r"(?:(?:please )?(?:see|check) .*|(?:in \S+ )?(?:at|on|near) line:? \d+\W*|exiting\W*|aborting\W*)$)"
)
_ERROR = re.compile(
    r"(?:^|[\s:\]])(?:[\w$]+\.)*(?:[A-Z]\w*)?(?:Error|Exception)(?: ?\[\w+\])?:"
    r"|(?i:(?:^|[\s:\]])(?:error|fatal|panic)(?: ?\[\w+\]| [A-Z]+\d+)?:\s)"
    r"|\b(?:ERROR|FATAL|CRITICAL|PANIC)\b|(?i:level=\"?(?:error|fatal)|\[(?:error|fatal)\])"
    r"|^curl: \(\d+\)|^rsync: |^@ERROR|^g?make(?:\[\d+\])?: \*\*\*|^\S+:\d+: \*\*\*|^npm (?:ERR!|error) "
    r"|^CONFLICT \(|^ ! \[|^\s*not ok \d|^\s*(?:--- )?FAIL(?:ED)?[: ]|^E: |undefined reference"
    r"|Segmentation fault|core dumped|Assertion .* failed"
)
_COMPLAINT = re.compile(
    r"(?i)\b(?:errors?|fail(?:ed|s|ure|ing)?|fatal|cannot|unable|could ?not|\w+n['’]t|denied|refused|rejected"
    r"|forbidden|unauthori[sz]ed|invalid|illegal|unknown|unrecogni[sz]ed|unexpected|unsupported|unbound"
    r"|unreachable|unavailable|missing|corrupt\w*|broken|expired|revoked|exceeded|exhausted|mismatch|conflict"
    r"|time[ds]?[ -]?out|killed|crashed|aborted|locked|bad|full|too (?:many|long|large|few)|out of"
    r"|no (?:such|space|route|rule|match\w*|permission|tests)|nothing to commit|must|required|already exists"
    r"|division by|read-only|is a directory|(?:is|are|was|were|does|did|do|has|have) not"
    r"|not (?:an?|found|set|permitted|allowed|running|empty|supported|enough|valid|defined))\b"
)
# "0 failed" and "error_log.txt" complain of nothing.
_HARMLESS = re.compile(
    r"(?i)\b(?:0|no|without|zero) (?:\w+ )?(?:errors?|fail\w*|conflicts?)\b|\b(?:errors?|fail\w*) ?[=:] ?0\b"
    r"|(?<!\S)(?:-[\w=-]+|[^\s/]*/\S*|[\w-]+\.\w{1,4})(?!\S)|\bfull (?=\w)|\d out of \d"
)
_ROUTINE = re.compile(r"\b(?:INFO|DEBUG|TRACE|PASS(?:ED)?)\b|^\s*(?:ok \d|✓|✔)|^test.* \.\.\. ok$")


def weight_of(line: str) -> Weight:
    if is_echo(line):
        return Weight.ECHO
    error, noise = _ERROR.search(line), _NOISE.search(line)
    if noise and not (error and error.start() < noise.start()):
        return Weight.NOISE
    if (routine := _ROUTINE.search(line)) and not (error and error.start() < routine.start()):
        return Weight.PLAIN
    if error:
        return Weight.ERROR
    return Weight.COMPLAINT if _COMPLAINT.search(_HARMLESS.sub(" ", line)) else Weight.PLAIN


def is_echo(line: str) -> bool:
    return bool(_ECHO.search(line))
