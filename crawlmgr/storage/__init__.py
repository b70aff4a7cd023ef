"""The one layer over a folder or S3, for pages, datasets and backups."""
