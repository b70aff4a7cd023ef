"""Running stages and jobs in slices under leases, by the embedded loop or by Celery."""
