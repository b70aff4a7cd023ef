"""Who the crawler is to a site, and what it may reach."""

import socket
from dataclasses import dataclass, field
from http.cookiejar import CookieJar
from typing import Any

from crawlmgr.engine import urls
from crawlmgr.engine.net import guard
from crawlmgr.engine.net.logins import Login, may_be_session
from crawlmgr.engine.net.proxies import Proxy
from crawlmgr.engine.replies import Reply
from crawlmgr.engine.version import user_agent

MAX_COOKIES = 100
MAX_COOKIE_BYTES = 4096


@dataclass
class Access:
    user_agent: str = user_agent()
    allow_private: bool = False
    ca_certificate: str = ""  # PEM, trusted besides the public roots
    connections: int = 1
    cookies: CookieJar = field(default_factory=CookieJar, repr=False)
    login: Login | None = None
    proxy: Proxy | None = None
    stored: dict[str, Reply] = field(default_factory=dict, repr=False)  # by URL key: pages that need no request

    def connect(self, host: str, port: int, seconds: float) -> socket.socket:
        """A socket that has passed the guard, by way of the proxy if there is one."""
        way = self.proxy.tunnel if self.proxy else guard.connect
        return way(host, port, seconds, allow_private=self.allow_private)

    def token_for(self, url: str) -> str:
        """The site's token for the platform of this URL."""
        return self.login.platform_token if self.login and self.login.covers(url) else ""

    def stored_reply(self, url: str) -> Reply | None:
        return self.stored.get(urls.key(url)) if self.stored else None

    def secrets(self) -> list[str]:
        """The session that a login has opened is as good as the login."""
        secrets = self.proxy.secrets() if self.proxy else []
        if self.login:
            secrets += self.login.secrets()
            secrets += [one.value for one in self.cookies if one.value and may_be_session(one.name, one.value)]
        return secrets

    def saved_cookies(self) -> list[dict[str, Any]]:
        """The newest cookies as JSON, so that the next slice can go on with them."""
        small = [cookie for cookie in self.cookies if len(cookie.value or "") <= MAX_COOKIE_BYTES]
        names = ("name", "value", "domain", "path", "secure", "expires")
        return [{name: getattr(cookie, name) for name in names} for cookie in small[-MAX_COOKIES:]]

    def restore_cookies(self, saved: list[dict[str, Any]]) -> None:
        from requests.cookies import create_cookie

        for cookie in saved:
            self.cookies.set_cookie(create_cookie(**cookie))
