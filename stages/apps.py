from typing import Any

from django.apps import AppConfig


class StagesConfig(AppConfig):
    name = "stages"
    verbose_name = "Crawling"

    def ready(self) -> None:
        from sites.signals import pausing_changed

        pausing_changed.connect(_hold_or_let_go_on)


def _hold_or_let_go_on(sites: list[Any], **_: Any) -> None:
    from stages import operations

    operations.pause(site for site in sites if site.paused)
    operations.resume(site for site in sites if not site.paused)
