"""The Textual widgets that show the console's state."""
