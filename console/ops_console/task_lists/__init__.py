"""Task lists as people save them: reading, comparing and filling them in."""
