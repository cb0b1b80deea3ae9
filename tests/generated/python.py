"""docs/reference/python.md, from the signatures and docstrings of the public names."""

import inspect
from importlib import import_module

from ops_agents.tools.catalogue import TOOLS
from ops_bus.client.clients import Client
from ops_bus.messages import Message
from tests.generated.markdown import about, bullets, codes, described, page
from tests.generated.source import field_comments, signature

MODULES = (
    "ops_agents",
    "ops_agents.testing",
    "ops_agents.adapters",
    "ops_agents.adapters.openai_agents",
    "ops_agents.adapters.pydantic_ai",
    "ops_agents.adapters.langgraph",
    "ops_agents.tools",
    "ops_bus",
)
RETURNED = {"ops_agents": [Message], "ops_bus": [Client]}  # Users get these, and need not import them.
INTERNAL = {"is_for", "ask", "at_risk", "sender", "config"}


def members_of(kind):
    """Without what it has only because a framework's base class asks for it."""
    own = [each for each in kind.__mro__ if each.__module__.startswith("ops_")]
    foreign = {name for each in kind.__mro__ if each not in own and each is not tuple for name in vars(each)}
    found = {name: (name, text) for each in own for name, text in field_comments(each).items()}
    for name, member in (item for each in own for item in vars(each).items()):
        if isinstance(member, property):
            found[name] = name, member.__doc__
        elif inspect.isfunction(member) and not name.startswith("_"):
            found[name] = name + signature(member), member.__doc__
    return [
        (f"`{term}`", described(f"{kind.__name__}.{name}", text))
        for name, (term, text) in found.items()
        if not name.startswith("_") and name not in foreign | INTERNAL
    ]


def entry(thing):
    if inspect.isclass(thing):
        return [f"### {thing.__name__}", about(thing), bullets(members_of(thing))]
    line = "async " * inspect.iscoroutinefunction(thing) + thing.__name__ + signature(thing)
    return [f"### {thing.__name__}()", f"`{line}`", about(thing)]


def section(name):
    module = import_module(name)
    things = [each for public in module.__all__ if not inspect.ismodule(each := getattr(module, public))]
    things.sort(
        key=lambda each: (inspect.isclass(each), inspect.isclass(each) and issubclass(each, Exception))
    )
    return [f"## {name}", *(block for thing in [*things, *RETURNED.get(name, ())] for block in entry(thing))]


def tool(name):
    """The model reads the whole description; here its first sentence is enough."""
    arguments = TOOLS[name].schema().get("properties", {})
    first = described(name, TOOLS[name].description).partition(". ")[0].removesuffix(".")
    return f"`{name}`", f"{first}." + f" Takes {codes(arguments)}." * bool(arguments)


def reference():
    return page(
        "Python API",
        *(block for name in MODULES for block in section(name)),
        "## Tools for a model",
        "`ops-console mcp` and `ops_agents.tools` offer these.",
        bullets(map(tool, TOOLS)),
    )
