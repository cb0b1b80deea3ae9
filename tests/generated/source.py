"""What only the source holds: the comments on fields and on the values of a `Literal`, and signatures."""

import ast
import inspect
import io
import tokenize
from functools import cache
from textwrap import dedent


class Source:
    """The syntax tree and the comments of a module, class or function."""

    def __init__(self, thing):
        text = dedent(inspect.getsource(thing))
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        comments = [token for token in tokens if token.type == tokenize.COMMENT]
        self.tree = ast.parse(text)
        self._comments = {each.start[0]: each.string.lstrip("# ") for each in comments}
        self._alone = {each.start[0] for each in comments if each.line.lstrip().startswith("#")}

    def comment_on(self, node):
        """The lines of comment just above it, and the one at its end."""
        first = node.lineno
        while first - 1 in self._alone:
            first -= 1
        lines = [*range(first, node.lineno), node.end_lineno]
        return " ".join(self._comments[line] for line in lines if line in self._comments)


source_of = cache(Source)


def _assigned(node):
    """What a statement assigns to, if anything."""
    if isinstance(node, ast.AnnAssign):
        return ast.unparse(node.target)
    return ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else ""


def field_comments(kind):
    """The comment on each field that a class declares, or that its `__init__` sets."""
    source = source_of(kind)
    body = source.tree.body[0].body
    in_init = [node for each in body if getattr(each, "name", "") == "__init__" for node in each.body]
    nodes = body + [node for node in in_init if _assigned(node).startswith("self.")]
    return {
        name.removeprefix("self."): source.comment_on(node) for node in nodes if (name := _assigned(node))
    }


def value_comments(owner, name):
    """The comment on each string in what a module or class assigns to, or declares for, `name`."""
    source = source_of(owner)
    body = source.tree.body if inspect.ismodule(owner) else source.tree.body[0].body
    (statement,) = (node for node in body if _assigned(node) == name)
    strings = [node for node in ast.walk(statement) if isinstance(getattr(node, "value", None), str)]
    return {node.value: source.comment_on(node) for node in sorted(strings, key=lambda node: node.lineno)}


def signature(function):
    """Its parameters with their defaults, and what it returns."""
    node = ast.parse(dedent(inspect.getsource(function))).body[0]
    node.args.args = [each for each in node.args.args if each.arg != "self"]
    for each in ast.walk(node.args):
        if isinstance(each, ast.arg):
            each.annotation = None
    returns = ast.unparse(node.returns).strip("'")
    return f"({ast.unparse(node.args)})" + ("" if returns == "None" else f" -> {returns}")
