"""OpenTelemetry as a witness of a run.

`otlp` takes requests and decodes them, and `dialects` says what each span means. A `process` sees to it
that each call counts once. A run's `witness` makes events of the calls, and its `threads` tell its ending.
`standing` finds the runs in what a sidecar receives. Under the wrapper, all is of the wrapper's run.
"""
