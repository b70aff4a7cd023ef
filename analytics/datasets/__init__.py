"""Training sets: recipes, their builds, and what each build dropped."""
