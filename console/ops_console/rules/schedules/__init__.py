"""What should happen at set times: agents' runs, and sensors."""
