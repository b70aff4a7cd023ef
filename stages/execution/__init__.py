"""Running stages and chores in slices under leases, by the embedded loop or by Celery."""
