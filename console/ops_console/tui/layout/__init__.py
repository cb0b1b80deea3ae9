"""What a page is made of: panels, their columns and cursors, and their places on the screen."""
