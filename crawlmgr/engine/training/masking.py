"""Replaces e-mail and public IP addresses, private keys and access tokens, and leaves what only looks like one."""

import ipaddress
import re
from collections import Counter
from typing import Any

EMAIL, IPV4, IPV6 = "email@example.com", "192.0.2.1", "2001:db8::1"
KEY, TOKEN = "[private key removed]", "[token removed]"

_CONTEXT = 40  # characters

# A match starts only where a run of such characters does, which keeps the search linear. Markdown may escape `_`.
_LOCAL = r"A-Za-z0-9À-ɏ_.%+'\\-"
_EMAIL = re.compile(
    rf"(?<![{_LOCAL}])(?P<lead>['.\\_-]{{0,8}}+)(?P<user>[{_LOCAL}]{{1,128}})(?:@|%40)"
    r"(?P<host>(?:[A-Za-z0-9À-ɏ-]{1,63}\.){1,8}[A-Za-z]{2,24})(?![A-Za-z0-9])"
)
_NO_MAILBOX = re.compile(
    r"(?:^|\.)(?:example\.(?:com|net|org)|(?:my|your)?domain\.com|example|invalid|localhost|localdomain|domain|tld"
    r"|service|timer|socket|target|mount|automount|slice|scope|device|swap"  # systemd's units
    r"|png|jpe?g|gif|svg|webp|avif|css|js|json|txt|html?|xml|ya?ml|conf)\Z"
)
_SSH_ALGORITHM = re.compile(r"\w+[-\d].*@(?:openssh\.com|libssh\.org)")
# An account on a server, as in `ssh://jo@host`, `ssh -p 22 jo@host` and `jo@host:~/file`.
_BEFORE_LOGIN = re.compile(r"(?:://(?:[^\s/@]*:)?|\b(?:ssh|sftp|mosh|ssh-copy-id)(?: -\w+(?: [^\s-]\S*)?)* )\Z")
_AFTER_LOGIN = re.compile(r":(?:[~/]|[\w.-]+[/.]\w)")

_IPV4 = re.compile(r"(?<![A-Za-z0-9])(?<![A-Za-z0-9]\.)\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z0-9]|\.\d)")
_IPV6 = re.compile(r"(?<![A-Za-z0-9])[23][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){1,6}:(?:[0-9a-fA-F]{1,4}|(?<=::))(?!\w)")
_PREFIX = re.compile(r"/(\d{1,3})(?![\w/])")
# Four numbers with dots also name versions, the sections of manuals, and object identifiers.
_NUMBERING = re.compile(
    r"(?:\b(?:version|release|section|chapter|clause)s?:?[ -]|§ ?|^#{1,6} |==|\b(?:OIDs?|identifier)\W{1,4})\Z",
    re.I | re.M,
)
_OBJECT_IDENTIFIERS = ("1.3.6.1", "1.3.101.", "1.3.132.", "2.5.4.", "2.5.6.", "2.5.29.", "2.23.140.")
_NETWORK_WORD = re.compile(r"(?i)\b(?:ip(?:v4)?|addr(?:ess)?|dns|ping|host|gateway)(?:e?s)?\b|server|://")
_SMALL = 40  # one address in 1,500 has only numbers up to this, and nearly every version and section does

_PRIVATE_KEY = re.compile(
    r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)*+)"
    r"(?:[\s>]*+[A-Za-z-]{1,20}: [^\n]{1,80}\n)*+[\s>]*+"
    r"[A-Za-z0-9+/=]{32,}+(?:(?:[\s>]|\\[nr])++[A-Za-z0-9+/=]{16,}+)*+"
    r"(?:(?:[\s>]|\\[nr])++[A-Za-z0-9+/=]{1,15}+(?=(?:[\s>]|\\[nr])*+(?:-----|=\w{4})))*+"
)
# Each begins with fixed letters, which a search skips to quickly. `_` may be escaped here too.
_TOKENS = [
    re.compile(f"{start}(?<![A-Za-z0-9]{start}){rest}".replace("~", r"\\?_"))
    for start, rest in (
        ("gh", r"[pousr]~[A-Za-z0-9]{36,255}"),  # GitHub
        ("github", r"~pat~[\w\\]{60,255}"),
        ("glpat-", r"[\w\\-]{20,255}"),  # GitLab
        ("A", r"[KS]IA[A-Z0-9]{16}\b"),  # AWS
        ("AIza", r"[\w\\-]{35,45}"),  # Google
        ("xox", r"[abeprs]-[A-Za-z0-9-]{20,255}"),  # Slack
        ("sk-", r"(?:(?:proj|ant|svcacct|admin)-[\w\\-]{40,255}|[A-Za-z0-9]{32,255})"),  # OpenAI, Anthropic
        ("sk", r"~(?:live|test)~[A-Za-z0-9]{24,255}"),  # Stripe
        ("hf", r"~[A-Za-z0-9]{34,40}\b"),  # Hugging Face
        ("npm", r"~[A-Za-z0-9]{36}\b"),
        ("pypi-Ag", r"[\w\\-]{50,400}"),
        (r"SG\.", r"[\w\\-]{22,30}\.[\w\\-]{43,55}"),  # SendGrid
        ("eyJ", r"[\w\\-]{10,500}+\.eyJ[\w\\-]{10,4000}+\.[\w\\-]{20,1000}"),  # a signed JSON Web Token
    )
]
_MAY_HOLD_IPV4, _MAY_HOLD_IPV6 = re.compile(r"\.\d{1,3}\.\d{1,3}\.\d"), re.compile(r":[0-9a-fA-F]{0,4}:")
_DIFFERENT_CHARACTERS = 12  # a token with fewer, such as `ghp_xxxx…`, is a placeholder


class Masker:
    """Counts what it has replaced."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def text(self, text: str) -> str:
        text = _PRIVATE_KEY.sub(self._key, text)
        for token in _TOKENS if len(text) >= 20 else ():
            text = token.sub(self._token, text)
        if "@" in text or "%40" in text:
            lines = (_EMAIL.sub(self._email, one) if "@" in one or "%40" in one else one for one in text.split("\n"))
            text = "\n".join(lines)
        for hint, address in ((_MAY_HOLD_IPV4, _IPV4), (_MAY_HOLD_IPV6, _IPV6)):
            text = address.sub(self._address, text) if hint.search(text) else text
        return text

    def value(self, value: Any) -> Any:
        """Every string in a JSON value."""
        if isinstance(value, dict):
            return {name: self.value(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _key(self, match: re.Match[str]) -> str:
        self.counts["key"] += 1
        return match[1] + KEY

    def _token(self, match: re.Match[str]) -> str:
        if len(set(match[0])) < _DIFFERENT_CHARACTERS or "EXAMPLE" in match[0]:
            return match[0]
        self.counts["token"] += 1
        return TOKEN

    def _email(self, match: re.Match[str]) -> str:
        is_other = match["user"] == "git" or _NO_MAILBOX.search(match["host"].lower()) or _SSH_ALGORITHM.match(match[0])
        if is_other or _before(match, _BEFORE_LOGIN, 120) or _AFTER_LOGIN.match(match.string, match.end()):
            return match[0]
        self.counts["email"] += 1
        return match["lead"] + EMAIL

    def _address(self, match: re.Match[str]) -> str:
        try:
            address = ipaddress.ip_address(match[0])
        except ValueError:
            return match[0]
        prefix = _PREFIX.match(match.string, match.end())
        is_range = prefix and _is_range(address, int(prefix[1]))
        if not address.is_global or address.is_multicast or is_range or (address.version == 4 and _is_numbering(match)):
            return match[0]
        self.counts["ip"] += 1
        return IPV4 if address.version == 4 else IPV6


def _is_range(address: ipaddress.IPv4Address | ipaddress.IPv6Address, prefix: int) -> bool:
    """As `2000::/3` is, which names no machine."""
    return prefix < address.max_prefixlen and not int(address) % (1 << address.max_prefixlen - prefix)


def _is_numbering(match: re.Match[str]) -> bool:
    if _before(match, _NUMBERING, 16):
        return True
    numbers = [int(number) for number in match[0].split(".")]
    if max(numbers) > _SMALL and not match[0].startswith(_OBJECT_IDENTIFIERS):
        return False
    line = match.string[max(0, match.start() - _CONTEXT) : match.start()].rpartition("\n")[2]
    after = match.string[match.end() : match.end() + 2]
    if after == ". " and not line.strip("-*> "):  # as in a table of contents
        return True
    is_resolver = len(set(numbers[:2])) == len(set(numbers[2:])) == 1
    return not (is_resolver or _NETWORK_WORD.search(line) or (after[:1] == ":" and after[1:].isdigit()))


def _before(match: re.Match[str], pattern: re.Pattern[str], reach: int) -> bool:
    return bool(pattern.search(match.string, max(0, match.start() - reach), match.start()))
