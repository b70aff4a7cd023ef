import pytest

from crawlmgr.engine.language import language_of


@pytest.mark.parametrize(
    ("text", "declared", "language"),
    [
        ("Die Fähre legt jeden Morgen am alten Hafen ab und kehrt erst am Abend zurück.", "en", "de"),
        ("港の古い灯台は、毎晩遠くの船に向かって静かに光を送り続けています。" * 2, "", "ja"),
        (
            "```\n"
            + "print(the, value)\n" * 90
            + "```\nLe bateau quitte le vieux port chaque matin et ne revient que le soir.",
            "",
            "fr",
        ),
        ("Hotel", "nl-BE", "nl"),
        ("1234", "", ""),
    ],
)
def test_the_text_decides_unless_it_is_too_short(text, declared, language):
    assert language_of(text, declared) == language


def test_a_long_text_outweighs_its_declaration_and_a_quotation():
    german = "Die Fähre legt jeden Morgen am alten Hafen ab und kehrt erst am Abend zurück. " * 10
    english = "The ferry leaves the old harbour every morning and only returns at night. " * 3
    assert language_of(german, "en") == language_of(english + german) == "de"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("", "en"),
        ("Het is of was de veerboot die elke ochtend uit de oude haven vertrekt en 's avonds terugkeert. " * 6, "nl"),
        ("港の古い灯台は、毎晩遠くの船に向かって静かに光を送り続けています。" * 8, "ja"),
    ],
)
def test_common_english_words_decide_only_where_they_fill_the_text(text, language):
    assert language_of(text + "This is the ferry that you can take from the harbour, and it is not late.") == language


ARABIC = "يمكن تصدير الأقراص الصلبة كاملة إلى النظام الضيف، كما يمكن تصدير أقسام منها أو ملفات موجودة مسبقا على الجهاز."
API = "# QuaternionBase\n\n`operator*=(const Derived& q)` setIdentity() toRotationMatrix() Eigen::Map<Scalar>\n\n" * 9


def test_standard_arabic_is_not_taken_for_a_dialect():
    assert language_of(ARABIC) == language_of(ARABIC, "ar-MA") == "ar"


def test_code_and_identifiers_are_no_language_and_the_site_settles_a_doubt():
    assert language_of(API + "Returns the inverse quaternion.", "en") == language_of(API, usual="en") == "en"
    assert language_of(ARABIC, "en") == language_of(ARABIC, usual="en") == "ar"
