"""A server of the Model Context Protocol, which offers the corpus and the crawler as tools."""
