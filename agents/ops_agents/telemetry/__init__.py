"""OpenTelemetry as a witness of a run.

`otlp` takes requests and decodes them, and `dialects` says what each span means. `reception` sees to it that
each call counts once. A run's `witness` makes events of the calls, and `endings` judges its `threads`.
`standing` finds the runs in what a sidecar receives. All that a `gateway` receives is of its wrapper's run.
"""
