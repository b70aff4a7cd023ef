# Example rules for Prometheus, with a scrape job named crawlmgr. docs/monitoring.md explains the metrics.
# Every web process reports the whole fleet, hence `max` and `min` over instances, and never `sum`.
groups:
  - name: crawlmgr
    rules:
      - alert: CrawlmgrUnreachable
        expr: max(up{job="crawlmgr"}) == 0 or absent(up{job="crawlmgr"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No web process gives metrics. They, or the database that holds the token, are down.

      - alert: CrawlmgrComponentDown
        expr: min by (component) (crawlmgr_component_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.component }} is down. Run `crawlmgr doctor`.

      - alert: CrawlmgrNoWorkers
        expr: max by (queue) (crawlmgr_workers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker takes the {{ $labels.queue }} queue.

      - alert: CrawlmgrTickStopped
        expr: >-
          min(crawlmgr_tick_age_seconds) > 60
          or (max(crawlmgr_component_up{component="cache"}) == 1 unless count(crawlmgr_tick_age_seconds))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Nothing starts or wakes runs. Check the beats.

      - alert: CrawlmgrQueueSlow
        expr: max by (queue) (crawlmgr_queue_age_seconds) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A run has waited {{ $value | humanizeDuration }} for the {{ $labels.queue }} queue. Add a worker.

      - alert: CrawlmgrScheduleBehind
        expr: max(crawlmgr_due_age_seconds) > 6 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A site has been due for {{ $value | humanizeDuration }}. Add workers, and raise CRAWLMGR_MAX_ACTIVE_RUNS.

      - alert: CrawlmgrPagesFailing
        expr: >-
          max by (stage) (
            sum by (instance, stage) (rate(crawlmgr_outcomes_total{outcome="failed"}[30m]))
            / sum by (instance, stage) (rate(crawlmgr_outcomes_total[30m]))
          ) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the inputs of {{ $labels.stage }} fail."

      - alert: CrawlmgrSitesFailing
        expr: max(crawlmgr_runs{status="failed"}) / max(sum by (instance) (crawlmgr_runs)) > 0.1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The latest run failed for {{ $value | humanizePercentage }} of the sites.

      - alert: CrawlmgrStorageErrors
        expr: max by (operation) (rate(crawlmgr_storage_errors_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Storage keeps failing to {{ $labels.operation }}.

      - alert: CrawlmgrStorageSlow
        expr: max by (operation) (histogram_quantile(0.9, rate(crawlmgr_storage_seconds_bucket[10m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Storage is slow to {{ $labels.operation }}, which slows crawling.

      - alert: CrawlmgrChoreFailing
        expr: max by (chore) (crawlmgr_chore_failing) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The routine {{ $labels.chore }} keeps failing. `crawlmgr doctor` shows its error.

      - alert: CrawlmgrJobStuck
        expr: max by (kind) (crawlmgr_jobs_stuck) > 0
        for: 1h  # a purge may wait this long for a backup
        labels: {severity: warning}
        annotations:
          summary: A job of the kind {{ $labels.kind }} is not getting on. `crawlmgr jobs` says why.

      - alert: CrawlmgrBackupOld
        expr: (max(crawlmgr_backup_age_seconds) or vector(Inf)) > 2 * max(crawlmgr_backup_interval_seconds)
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: There is no backup from the last two intervals. `crawlmgr doctor` says more.
