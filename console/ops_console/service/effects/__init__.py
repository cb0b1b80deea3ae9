"""What the service does to the world, one module for each kind of effect: see `desk`."""
