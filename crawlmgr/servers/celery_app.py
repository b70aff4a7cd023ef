"""The Celery application and its queues."""

import os

from celery import Celery
from kombu import Exchange, Queue

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawlmgr.settings")

# `tick` has a queue of its own, served by the beat's process, so that no backlog of crawl work can hold it up.
QUEUES = ("tick", "fetch", "process")

app = Celery("crawlmgr", include=["stages.execution.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
_exchange = Exchange("crawlmgr", type="topic")
app.conf.task_queues = [
    Queue(name, _exchange, routing_key=name, queue_arguments={"x-queue-type": "quorum"}) for name in QUEUES
]
app.conf.task_default_queue = "process"
app.conf.task_routes = {"crawlmgr.tick": {"queue": "tick"}}
