"""The OTLP/HTTP protocol, which knows nothing of agents."""
