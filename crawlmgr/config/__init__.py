"""What every process takes from its environment before Django starts: options and the form of its logs."""
