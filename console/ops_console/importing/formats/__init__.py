"""One module per format, found by being here. Each has:

NAME = "recorded runs"                                    # as the summary calls it
def recognises(file: Recording) -> bool: ...              # by content: `file.first_records`, `file.head`
def read(file: Recording) -> Iterator[Event]: ...         # streams; tells `file.skip` what it cannot use

One that yields other events than those of `ops_bus.events.history` also says which to leave out:

def is_known(record: Record, event: Event) -> bool: ...
"""
