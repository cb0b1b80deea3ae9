"""One module for each view, with the pages that its rows open."""
