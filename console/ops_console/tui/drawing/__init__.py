"""Lines of styled text, and the charts, signs and colours that go into them."""
