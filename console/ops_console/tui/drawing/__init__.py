"""Lines of styled text, the charts and signs that go into them, and how they are painted."""
