"""The local nats-server: finding the program, and running it."""
