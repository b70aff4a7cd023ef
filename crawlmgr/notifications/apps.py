from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "crawlmgr.notifications"

    def ready(self) -> None:
        from crawlmgr.notifications import events
        from stages.execution import runs

        runs.ended.connect(events.run_ended)
