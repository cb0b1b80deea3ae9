"""The sidecar's receiver. With no wrapper to say so, it must find where each run begins and ends."""
