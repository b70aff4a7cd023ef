"""A signed POST, through the same client and address guard as a crawl."""

import hashlib
import hmac
import json
import time
from contextlib import closing

from django.conf import settings

from crawlmgr.engine.fetching.client import Client
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.politeness import NoDelay
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Request
from crawlmgr.notifications.models import Delivery

SECONDS = 10


def send(delivery: Delivery) -> None:
    recipient = delivery.recipient
    message = {"id": str(delivery.message_id), "event": delivery.event, "time": delivery.created_at.isoformat()}
    body = json.dumps(message | {"text": delivery.summary} | delivery.data).encode()
    sent_at = str(int(time.time()))
    signature = hmac.new(recipient.secret.encode(), f"{sent_at}.".encode() + body, hashlib.sha256).hexdigest()
    headers = {
        "Content-Type": "application/json",
        "X-Crawlmgr-Timestamp": sent_at,
        "X-Crawlmgr-Signature": f"sha256={signature}",
    }
    with closing(Client(NoDelay(), Access(settings.USER_AGENT, recipient.allow_private), settings.LIMITS)) as client:
        reply = client.send(Request(recipient.address, "POST", headers, body=body, seconds=SECONDS))
    if not 200 <= reply.status < 300:
        raise PageError(Reason.SERVER_ERROR if reply.status >= 500 else Reason.CLIENT_ERROR, f"HTTP {reply.status}")
