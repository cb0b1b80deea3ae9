"""What a span means, in each of the conventions by which instrumentations describe an agent."""
