"""A content type whose records have URLs of their own, as a feed of posts has."""

import json

from crawlmgr.engine.documents import Document, Scan

SETTING = {"CRAWLMGR_CONTENT_TYPES": "application/x-posts=tests.support.posts"}


def scan(reply):
    return Scan()


def extract(reply, settings):
    return [Document(text, url=url) for url, text in json.loads(reply.body).items()]
