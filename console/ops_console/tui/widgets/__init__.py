"""What Textual puts on the screen."""
