"""Small files of the types that are not text."""

import io
import zipfile

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
MP4 = b"\0\0\0\x18ftypmp42\0\0\0\0"

_WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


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
    return zipped(
        {"word/document.xml": f"<w:document {_WORD}><w:body>{body}</w:body></w:document>", "docProps/core.xml": about}
    )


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
