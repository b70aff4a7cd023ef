"""Tables: `grids` finds those with borders, `aligned` those without, and `cells` divides both."""
