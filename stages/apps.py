from django.apps import AppConfig


class StagesConfig(AppConfig):
    name = "stages"
    verbose_name = "Crawling"

    def ready(self) -> None:
        from stages.corpus import publishing
        from stages.upkeep import compaction

        publishing.published.connect(compaction.request_if_scattered)
