"""Finding exact and near duplicates among records."""
