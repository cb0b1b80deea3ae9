"""When a person is told, and of what. Alerts with one cause share a topic, and a topic sends one notice."""
