import email
import email.policy
import hashlib
import hmac
import io
import json
import socketserver
import threading
import time
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from crawlmgr.notifications import operations
from crawlmgr.notifications.models import Delivery
from crawlmgr.storage import atomic
from stages.execution import chores
from tests.support.crawling import crawl
from tests.support.web import Answer, tree


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.inbox.append(email.message_from_bytes(data, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@pytest.fixture
def hook(state, serve):
    return serve({"/hook": Answer(status=204)})


def events(hook):
    chores.do("notifications")
    return [json.loads(asked.body)["event"] for asked in hook.log]


def test_a_webhook_is_signed_and_sent_again_until_it_arrives(hook, serve, clock):
    hook.routes["/hook"] = lambda asked: Answer(status=503 if asked.count < 3 else 200)
    secret = operations.add(f"{hook.url}hook", every_run=True, allow_private=True).secret
    crawled = crawl(serve(tree(2)))
    for expected in (1, 2, 3, 3):
        assert events(hook) == ["run.finished"] * expected
        clock.advance(timedelta(minutes=1))
    last = hook.log[-1]
    signed = hmac.new(secret.encode(), f"{last.headers['X-Crawlmgr-Timestamp']}.".encode() + last.body, hashlib.sha256)
    assert last.headers["X-Crawlmgr-Signature"] == f"sha256={signed.hexdigest()}"
    assert len({asked.body for asked in hook.log}) == 1
    assert json.loads(last.body).items() >= {"site": crawled.site.slug, "published_records": 2}.items()


def test_a_webhook_passes_the_guard_and_follows_no_redirect(hook):
    refusal = operations.send_test(operations.add(f"{hook.url}hook")).error
    assert refusal == f"a private address: {hook.host}. If it is yours, add it again and allow a private address"
    assert hook.log == []
    hook.routes["/hook"] = Answer(status=302, headers={"Location": "/other"})
    assert "302" in operations.send_test(operations.add(f"{hook.url}hook", allow_private=True)).error
    assert hook.paths == ["/hook"]


def test_a_recipient_hears_only_of_trouble_and_of_its_tag(hook, serve):
    operations.add(f"{hook.url}hook", tag="News", allow_private=True)
    crawl(serve(tree(1)), tags=["news"]), crawl(serve(), tags=["news"]), crawl(serve())
    assert events(hook) == ["run.failed"]


def test_storage_is_reported_once_for_each_turn(hook, settings, monkeypatch):
    operations.add(f"{hook.url}hook", allow_private=True)
    settings.STORAGE_SLOW_SECONDS, write = 0.5, atomic.replacing
    for behaviour in [write, None, None, lambda *given: time.sleep(0.51) or write(*given), write]:
        monkeypatch.setattr(atomic, "replacing", behaviour)
        chores.do("storage_watch")
    assert events(hook) == ["storage.failing", "storage.slow", "storage.recovered"]


def test_a_foreground_crawl_sends_its_mail_before_it_ends(install, serve):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Smtp) as server:
        server.inbox = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        crawlmgr = install(EMAIL_URL=f"smtp://127.0.0.1:{server.server_address[1]}")
        crawlmgr("notify", "add", "team@crawl.example")
        crawlmgr("crawl", serve().url, "--allow-private", "--delay", "0", status=1)
        server.shutdown()
    (message,) = server.inbox
    assert message["To"] == "team@crawl.example" and "failed: not found" in message["Subject"]


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("nobody", "neither"),
        ("a@b.example", "EMAIL_URL"),
        ("gopher://x.example", "not an"),
        ("ftp://x.example", "neither"),
    ],
)
def test_an_address_that_cannot_work_is_refused(db, address, words):
    with pytest.raises(CommandError, match=words):
        call_command("notify", "add", address, stdout=io.StringIO())
    assert not Delivery.objects.exists()
