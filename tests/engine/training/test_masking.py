import base64
import random
import string

import pytest

from crawlmgr.engine.training.masking import EMAIL, IPV4, IPV6, KEY, TOKEN, Masker


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to jo.o'neil+x@mail.harbour.test.", f"Write to {EMAIL}."),
        ("[mail](mailto:a\\_b@harbour.test?subject=hi)", f"[mail](mailto:{EMAIL}?subject=hi)"),
        ("'josé@harbour.test', jo%40harbour.test", f"'{EMAIL}', {EMAIL}"),
        ("请写信给jo@harbour.test谢谢", f"请写信给{EMAIL}谢谢"),
        ("The host 23.1.2.3, 23.1.2.3:80 and 93.184.216.34/24", f"The host {IPV4}, {IPV4}:80 and {IPV4}/24"),
        ("From 8.8.4.4:53 and 93.184.216.34.", f"From {IPV4}:53 and {IPV4}."),
        ("At [2606:4700:4700::1111]:443 or 2a00:1450::", f"At [{IPV6}]:443 or {IPV6}"),
    ],
)
def test_addresses_are_masked(text, masked):
    assert Masker().text(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "127.0.0.1, 10.1.2.3, 192.168.0.1, fe80::1 and 2001:db8::5",
        "999.1.1.1, 1.2.3.4.5, v1.2.3.4, version 8.0.1.2 and Section 9.7.3.1",
        "## 9.7.3.1. Patterns\npackage==4.9.0.80",
        "At 2024:10:15 or 12:30:45, std::vector",
        "@property, logo@2x.png, react@18.2.0 and a @ b",
        "git clone git@host.org:user/repo.git, ssh://jo@host.org/x, scp a jo@host.org:~/b, ssh -p 22 jo@host.org",
        "git-maintenance@weekly.timer, getty@tty1.service and chacha20-poly1305@openssh.com",
        "jo@example.com, JO@mail.EXAMPLE.org and you@yourdomain.com",
        "(OID 1.3.101.110), 2.5.29.17, zlib 1.2.0.1, E.21.3.1.1 and\n- 4.8.3.1. Positional",
        "2000::/3, 128.1.0.0/16 and 224.0.0.114",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx, AKIAIOSFODNN7EXAMPLE and task-0123456789abcdefghijklmnopqrstuvwxyz",
        "-----BEGIN RSA PRIVATE KEY-----\n...\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_lookalikes_and_private_addresses_stay(text):
    assert Masker().text(text) == text


def test_fields_are_masked_at_any_depth_and_counted():
    masker = Masker()
    masked = masker.value({"staff": [{"mail": "a@harbour.test", "age": 3}], "host": "8.8.4.4"})
    assert masked == {"staff": [{"mail": EMAIL, "age": 3}], "host": IPV4}
    assert masker.counts == {"email": 1, "ip": 1}


def secret(length, letters=string.ascii_letters + string.digits):
    """Made here, so that no scanner takes this file for a leak."""
    return "".join(random.Random(length).choices(letters, k=length))


@pytest.mark.parametrize(
    "token",
    [
        *(f"{start}{secret(36)}" for start in ("ghp_", "gho\\_", "npm_", "hf_", "sk-", "sk_live_", "xoxb-", "glpat-")),
        f"AKIA{secret(16, string.ascii_uppercase + string.digits)}",
        f"sk-ant-api03-{secret(90)}",
        f"AIza{secret(35)}",
        f"eyJ{secret(20)}.eyJ{secret(40)}.{secret(43)}",
    ],
)
def test_access_tokens_are_masked(token):
    assert Masker().text(f'key = "{token}" # mine') == f'key = "{TOKEN}" # mine'


@pytest.mark.parametrize("gap", ["\n", "\\n", " ", "\n    "])
def test_a_private_key_goes_and_its_frame_stays(gap):
    body = base64.encodebytes(random.Random(0).randbytes(290)).decode().replace("\n", gap)
    begin, end = (f"-----{word} OPENSSH PRIVATE KEY-----" for word in ("BEGIN", "END"))
    masker = Masker()
    assert masker.text(f"{begin}{gap}{body}{end} Keep it safe.") == f"{begin}{gap}{KEY}{gap}{end} Keep it safe."
    assert masker.counts == {"key": 1}
