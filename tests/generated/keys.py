"""docs/reference/keys.md, from the console's registry of commands."""

from collections import defaultdict

from ops_console.tui.commands.command import Action, Operation
from ops_console.tui.commands.registry import COMMANDS
from ops_console.tui.drawing.signs import SIGNS
from tests.generated.markdown import bullets, codes, described, page

TITLES = {"Statement": "Findings and claims", "Proposal": "Patterns of recurring work"}


def kinds_of(command):
    return command.on if isinstance(command, Action) else ()


def titles_of(command):
    """An action is listed under each kind of row that it acts on."""
    if not isinstance(command, Operation):
        return ["Moving about"]
    return [TITLES.get(kind.__name__, f"{kind.__name__}s") for kind in kinds_of(command)] or ["Anywhere"]


def section(title, commands):
    texts = {each: described(each.name, each.help) for each in commands}
    in_palette = "; ".join(text[0].lower() + text[1:] for each, text in texts.items() if not each.keys)
    keys = bullets((codes(each.shown_keys), text) for each, text in texts.items() if each.keys)
    return [f"## {title}", keys, in_palette and f"In the palette: {in_palette}."]


def reference():
    groups = defaultdict(list)
    for command in sorted(COMMANDS, key=lambda each: (isinstance(each, Operation), bool(kinds_of(each)))):
        for title in titles_of(command):
            groups[title].append(command)
    return page(
        "Console keys",
        *(block for each in groups.items() for block in section(*each)),
        "## Signs",
        bullets((f"`{sign.glyph}`", sign.meaning) for sign in SIGNS),
    )
