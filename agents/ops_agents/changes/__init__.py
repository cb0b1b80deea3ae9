"""What a run changes in its git repository: a `survey` at both of its ends, which asks `git` harmlessly."""
