"""Finds what the source defines, to compare with the list that should name it."""

import inspect


def coroutines_taking(kind, *modules):
    """The public async functions whose one parameter has this type."""
    return {
        function
        for module in modules
        for name, function in inspect.getmembers(module, inspect.iscoroutinefunction)
        if not name.startswith("_")
        and [each.annotation for each in inspect.signature(function).parameters.values()] == [kind]
    }
