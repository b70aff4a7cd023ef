import pytest

from crawlmgr.engine.dom.encoding import decode, encoding_of


@pytest.mark.parametrize("codec", ["utf-8", "utf-16le", "utf-16be"])
def test_a_bom_beats_the_header_and_is_removed(codec):
    assert decode("\ufeffстарый мост".encode(codec), "text/html; charset=windows-1251") == "старый мост"


@pytest.mark.parametrize(
    "header",
    [
        "text/html;charset=KOI8-R",
        'text/html; charset="koi8-r"',
        "text/html; charset=koi8-r, text/html",
    ],
)
def test_the_header_beats_a_meta_tag(header):
    assert encoding_of(b"<meta charset=utf-8>", header) == "koi8-r"


@pytest.mark.parametrize(
    ("label", "body", "text"),
    [
        ("iso-8859-1", b"\x80\x81\x93", "€\x81“"),
        ("gb2312", "镕𠮷".encode("gb18030") + b"\x80", "镕𠮷€"),
        ("shift_jis", "①髙～".encode("cp932"), "①髙～"),
        ("euc-jp", b"\xad\xa1\xfc\xe2\xa1\xc1\x8e\xb1", "①髙～ｱ"),
        ("iso-2022-jp", b'a\x1b$B$"-!\x1b(B', "aあ①"),
        ("euc-kr", "똠방각하".encode("cp949"), "똠방각하"),
        ("big5", "嘅".encode("big5hkscs") + b"\xa3\xe1\xa1\x45", "嘅€‧"),
        ("gbk", b"\xe4<p>\xe4", "\ufffd<p>\ufffd"),
    ],
)
def test_a_label_means_what_it_means_to_browsers(label, body, text):
    assert decode(body, f"text/html; charset={label}") == text


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (b"<META CHARSET=gb2312>", "gbk"),
        (b'<meta content="text/html; charset=latin2" http-equiv="Content-Type">', "iso-8859-2"),
        (b"<!-- <meta charset=big5> --><meta charset=nonsense><meta charset=sjis>", "shift_jis"),
        (b"<script>" + b"x();" * 2000 + b"</script><meta charset=sjis>", "shift_jis"),
        (b"<meta charset=utf-16>", "utf-8"),
        (b'<?xml version="1.0" encoding="KOI8-R"?><html>', "koi8-r"),
        (b'<meta name="description" content="charset=big5">', "windows-1252"),
        (b"<meta", "windows-1252"),
    ],
)
def test_a_page_may_declare_its_own_encoding(head, name):
    assert encoding_of(head, "text/html; charset=unknown") == name


def test_a_meta_tag_in_plain_text_is_only_text():
    text = "Write <meta charset=koi8-r> — once."
    assert decode(text.encode(), html=False) == text


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("utf-8", "café"),
        ("cp1252", "voilà"),
        ("cp1252", "el niño"),
        ("cp1252", "Lunedì"),
        ("cp1252", "•\xa0Fined up to £1,000 – or £25,000"),
        ("cp1251", "Старый мост через реку был построен очень давно"),
        ("koi8-r", "Старый мост через реку был построен очень давно"),
        (
            "iso8859-2",
            "Stary most nad rzeką został zbudowany już dawno, a mieszkańcy wciąż się nim cieszą każdego dnia",
        ),
        ("gbk", "这座古老的桥是很多年以前建成的，今天人们还在使用它。"),
        ("big5", "這座古老的橋是很多年以前建成的，今天人們還在使用它。"),
        ("cp932", "この古い橋はずっと昔に作られました。"),
        ("euc_jp", "この古い橋はずっと昔に作られました。"),
        ("cp949", "이 오래된 다리는 아주 옛날에 만들어졌습니다."),
    ],
)
def test_an_undeclared_encoding_is_detected_behind_a_long_script(codec, text):
    page = f"<html><script>{'run();' * 20_000}</script><p>{text}</p>"
    assert decode(page.encode(codec)) == page


def test_undeclared_utf8_survives_a_stray_byte_or_a_cut():
    assert decode("старый мост".encode() + b" \xa9") == "старый мост \ufffd"
    assert decode("café é".encode()[:-1]) == "café \ufffd"
