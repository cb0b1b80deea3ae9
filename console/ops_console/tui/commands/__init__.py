"""Everything that a key or the palette can do."""
