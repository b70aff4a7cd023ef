"""Taking in the archives of other crawlers: a job reads them, and each site's run then takes its pages from that."""
