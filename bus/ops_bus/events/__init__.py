"""Everything that changes state, one module for each family."""
