"""Small files of the types that are not text."""

import io
import zipfile

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
MP4 = b"\0\0\0\x18ftypmp42\0\0\0\0"

_WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
_MATH = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
_RELATED = 'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'


def zipped(files):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        for name, content in files.items():
            writer.writestr(zipfile.ZipInfo(name), content)
    return archive.getvalue()


def docx(heading, words):
    def paragraph(text, style="Normal"):
        return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'

    rows = "".join(
        f"<w:tr><w:tc>{paragraph(left)}</w:tc><w:tc>{paragraph(right)}</w:tc></w:tr>"
        for left, right in [("Port", "Depth"), ("Leith", "9")]
    )
    body = f"{paragraph(heading, 'Heading1')}{paragraph(words)}<w:tbl>{rows}</w:tbl>"
    about = '<p xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:creator>Ada Pilot</dc:creator></p>'
    return word_document(body, **{"docProps/core.xml": about})


def word_document(body, **parts):
    return zipped({"word/document.xml": f"<w:document {_WORD} {_MATH}><w:body>{body}</w:body></w:document>", **parts})


def pptx(*slides, notes, link):
    """The parts are numbered backwards, so only the list of slides has their order. The first has the notes."""

    def page(shapes):
        return f"<sld {_RELATED}><cSld><spTree>{shapes}</spTree></cSld></sld>"

    names = [f"slide{len(slides) - n}.xml" for n in range(len(slides))]
    listed = "".join(f'<sldId id="1" r:id="{name}"/>' for name in names)
    related = "".join(f'<R Id="{name}" Type="a/slide" Target="slides/{name}"/>' for name in sorted(names))
    of_first = '<R Id="n" Type="a/notesSlide" Target="../notes.xml"/>'
    of_first += f'<R Id="link" Type="a/hyperlink" Target="{link}" TargetMode="External"/>'
    return zipped(
        {
            "ppt/presentation.xml": f"<presentation {_RELATED}><sldIdLst>{listed}</sldIdLst></presentation>",
            "ppt/_rels/presentation.xml.rels": f"<Rs>{related}</Rs>",
            f"ppt/slides/_rels/{names[0]}.rels": f"<Rs>{of_first}</Rs>",
            "ppt/notes.xml": page(notes),
            **{f"ppt/slides/{name}": page(shapes) for name, shapes in zip(names, slides, strict=True)},
        }
    )


def odt(body):
    content = f'<t:content xmlns:t="urn:t"><t:body><t:text>{body}</t:text></t:body></t:content>'
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def epub(*chapters, metadata="", **more):
    """The manifest lists the chapters backwards, so only the spine has their order."""
    numbers = range(len(chapters))
    items = "".join(
        f'<item id="c{n}" href="text/{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers[::-1]
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="o/book.opf"/></rootfiles></container>',
        "o/book.opf": '<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<metadata><dc:title>Pilotage</dc:title>{metadata}</metadata>"
        f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    pages = {f"o/text/{n}.xhtml": f"<html><head><title/></head><body>{chapters[n]}</body></html>" for n in numbers}
    return zipped(files | pages | more)
