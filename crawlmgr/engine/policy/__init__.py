"""What may be fetched: robots.txt, opt-outs, scope, wanted types and traps."""
