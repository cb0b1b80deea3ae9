"""The code that talks to each kind of destination. Nothing here decides when to send or to try again."""
