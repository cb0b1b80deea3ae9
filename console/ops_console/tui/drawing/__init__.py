"""Lines of toned text, and the pictures made of them. Nothing here knows Textual."""
