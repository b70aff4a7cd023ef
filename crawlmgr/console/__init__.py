"""What commands share: their base class, writing to a terminal, and starting processes."""
