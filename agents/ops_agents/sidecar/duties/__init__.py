"""Each module here with an `async def perform(host)` runs for as long as the sidecar does."""
