"""Word documents, with their headings, lists, tables, footnotes and equations."""

import io
import re
import zipfile
from itertools import islice

from crawlmgr.engine.content.hyperlinks import resolved, written_out
from crawlmgr.engine.content.office import equations, prose
from crawlmgr.engine.content.office.packages import Package, local_name
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.outcomes import PageError
from crawlmgr.engine.replies import Reply

MAX_XML_BYTES = 50 * MEBIBYTE

_STYLES = """p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='Preformatted Text'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')"""
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Notes as mammoth writes them.
_NOTE_MARK = re.compile(r'<sup><a href="#(?:foot|end)note-[^<>]*>\[(\d+)\]</a></sup>')
_BACK_LINK = re.compile(r'<a href="#(?:foot|end)note-ref-[^<>]*>↑</a>')
_NOTES = re.compile(r'<ol>(?=<li id="(?:foot|end)note-)')
_EQUATION = re.compile("\ufdd0([0-9]+)\ufdd1")  # Unicode keeps these two out of all text


def scan(reply: Reply) -> Scan:
    package = _package(reply.body)
    body = package.xml(package.main_part("word/document.xml"))
    lines = ("".join(one.itertext()).strip() for one in islice(body.iter("{*}p"), 200))
    in_fields = written_out(" ".join(one.text or "" for one in body.iter("{*}instrText")))
    return Scan(resolved(package.hyperlinks() + in_fields, reply), lines=list(filter(None, lines)))


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    import mammoth

    package, formulas = _package(reply.body), list[str]()
    try:
        file = _with_equations_set_aside(package, formulas)
        html = mammoth.convert_to_html(file, style_map=_STYLES, convert_image=lambda image: []).value
    except (PageError, MemoryError):
        raise
    except Exception as error:  # mammoth has no error of its own, and lets those of zipfile, zlib and expat through
        raise package.damaged(error) from None
    html = _NOTE_MARK.sub(r'<sup class="footnote">\1</sup>', _BACK_LINK.sub("", html))
    html = _NOTES.sub('<ol class="footnotes">', html)
    html = _EQUATION.sub(lambda found: "".join(formulas[int(found[1]) :][:1]), html)
    return package.described(prose.document_of(html, reply.url, settings))


def _package(body: bytes) -> Package:
    package = Package(body, "DOCX")
    package.check_size(filter(_is_xml, package.names), MAX_XML_BYTES)
    return package


def _is_xml(name: str) -> bool:
    return name.endswith((".xml", ".rels"))


def _with_equations_set_aside(package: Package, formulas: list[str]) -> io.BytesIO:
    """The file without its pictures, and with a number for each equation, as mammoth would drop those."""
    from lxml import etree

    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in filter(_is_xml, package.names):
            if b"oMath" in (content := package.read(name)):
                root = package.parse(content, name)
                for equation in root.xpath("//*[local-name()='oMath'][not(ancestor::*[local-name()='oMath'])]"):
                    holder = equation.getparent()
                    display = local_name(holder) == "oMathPara"
                    run = etree.Element(f"{_WORD}r")
                    etree.SubElement(run, f"{_WORD}t").text = f"\ufdd0{len(formulas)}\ufdd1"
                    formulas.append(prose.formula(equations.tex(equation), display=display))
                    (holder if display else equation).addprevious(run)
                content = etree.tostring(root)
            copy.writestr(name, content)
    return file
