"""Labels: the labellers that judge incidents and fires, and the monthly audit of what has been labelled."""
