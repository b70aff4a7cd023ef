"""What runs publish: snapshots, their health and changes, tombstones and exports."""
