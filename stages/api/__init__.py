"""The API's routes for sites, runs and records."""

from rest_framework.routers import SimpleRouter

from stages.api import advice, archives, changes, fleet, jobs, list_files, reads, records, rules, runs, sites

router = SimpleRouter()
router.register("sites", sites.Sites, "site")
router.register("sites", changes.History, "history")
router.register("site-list", list_files.SiteLists, "site-list")
router.register("archives", archives.Archives, "archive")
router.register("bulk", sites.Bulk, "bulk")
router.register("preview", sites.Previews, "preview")
router.register("rule-preview", rules.RulePreviews, "rule-preview")
router.register("read", reads.Reads, "read")
router.register("runs", runs.Runs, "run")
router.register("advice", advice.OpenAdvice, "advice")
router.register("why", runs.Why, "why")
router.register("failures", runs.Failures, "failure")
router.register("records", records.Records, "record")
router.register("jobs", jobs.Jobs, "job")
router.register("routines", jobs.Routines, "routine")
router.register("", fleet.Fleet, "fleet")
urlpatterns = router.urls
