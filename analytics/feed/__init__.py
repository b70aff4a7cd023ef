"""Changes in a form that keeps anyone's copy of the corpus in step."""
