"""Jobs: what a kind of job is (`contract`), starting and ending one (`lifecycle`), and running its slices."""
