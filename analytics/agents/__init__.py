"""What other tools speak: Firecrawl's API and the Model Context Protocol, as shells over our own operations."""
