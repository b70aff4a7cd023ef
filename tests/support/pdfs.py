"""PDF files with text at given places, which are in points from the top left of an A4 page."""

import io
import zlib

import pypdf
import pypdfium2

FONTS = {"plain": "Helvetica", "bold": "Helvetica-Bold", "italic": "Helvetica-Oblique", "code": "Courier"}
HEIGHT = 842


def at(x, y, words, size=10, font="plain"):
    literal = words.replace("\\", r"\\").replace("(", r"\(").replace(")", r"\)")
    return f"BT /{font} {size} Tf {x} {HEIGHT - y} Td ({literal}) Tj ET\n"


def lines(*texts, x=60, y=150, step=13, **look):
    return "".join(at(x, y + step * number, text, **look) for number, text in enumerate(texts) if text)


def rule(x0, y0, x1, y1):
    return f"{x0} {HEIGHT - y0} m {x1} {HEIGHT - y1} l S\n"


def table(rows, xs, y, *, borders=False):
    """`xs` has each column's left edge, and the last one's right edge."""
    cells = (at(x + 4, y + 18 * n + 13, cell) for n, row in enumerate(rows) for x, cell in zip(xs, row, strict=False))
    across = [rule(xs[0], y + 18 * n, xs[-1], y + 18 * n) for n in range(len(rows) + 1)]
    down = [rule(x, y, x, y + 18 * len(rows)) for x in xs]
    return "".join([*cells, *(across + down if borders else [])])


def pdf(*pages, picture=None, outline=(), links=(), password="", **properties):
    """`outline` has a title, a page and the title of the parent for each entry. `picture` is drawn by `/I Do`."""
    fonts = "".join(f"/{key}<</Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>" for key, name in FONTS.items())
    width, height, pixels = picture or (1, 1, b"\0")
    image = f"/Subtype/Image/Width {width}/Height {height}/ColorSpace/DeviceGray/BitsPerComponent 8"
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode()]
    objects.append(_stream(pixels, image))
    resources = f"/Resources<</Font<<{fonts}>>/XObject<</I 3 0 R>>>>"
    for number, content in enumerate(pages):
        page = f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 {HEIGHT}]{resources}/Contents {5 + 2 * number} 0 R>>"
        objects += [page.encode(), _stream(content.encode("cp1252"))]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % (number, one) for number, one in enumerate(objects, 1))
    pypdfium2.PdfDocument(b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF").save(mended := io.BytesIO())
    writer, entries = pypdf.PdfWriter(clone_from=mended), {}
    for title, page, parent in outline:
        entries[title] = writer.add_outline_item(title=title, page_number=page, parent=entries.get(parent))
    for url, (x0, y0, x1, y1) in links:
        writer.add_uri(0, url, (x0, HEIGHT - y1, x1, HEIGHT - y0))
    writer.metadata = {f"/{name}": value for name, value in properties.items()}
    if password:
        writer.encrypt(password, algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


SCANNED = f"q 595 0 0 {HEIGHT} 0 0 cm /I Do Q"


def picture_of(content):
    bitmap = pypdfium2.PdfDocument(pdf(content))[0].render(scale=3, grayscale=True)
    return bitmap.width, bitmap.height, bitmap.to_numpy().tobytes()


def _stream(data, entries=""):
    packed = zlib.compress(data)
    return b"<<%s/Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (entries.encode(), len(packed), packed)
