"""Documents for the tests of knowledge bases, written by real libraries."""

import io

import docx
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

# It is not embedded, so its characters can be read only with poppler's tables.
pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))

SCAN = object()


def pdf(*pages, encrypt=None, stamp="Scanned with ScanApp"):
    """A page is its text, or SCAN for a picture of text with a scanner's stamp."""
    out = io.BytesIO()
    canvas = Canvas(out, encrypt=encrypt)
    for page in pages:
        if page is SCAN:
            picture = Image.new("L", (400, 200), 255)
            ImageDraw.Draw(picture).text((10, 10), "These words are only pixels.")
            canvas.drawImage(ImageReader(picture), 50, 400)
            page = f"{stamp} {canvas.getPageNumber()}"
        canvas.setFont("Helvetica" if page.isascii() else "STSong-Light", 11)
        for number, line in enumerate(page.splitlines()):
            canvas.drawString(50, 780 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def word(*parts):
    """A part is a paragraph, a (level, heading), or a table's rows."""
    document = docx.Document()
    for part in parts:
        if isinstance(part, tuple):
            document.add_heading(part[1], part[0])
        elif isinstance(part, list):
            table = document.add_table(len(part), len(part[0]))
            for row, values in zip(table.rows, part):
                for cell, value in zip(row.cells, values):
                    cell.text = value
        else:
            document.add_paragraph(part)
    out = io.BytesIO()
    document.save(out)
    return out.getvalue()


def folder_of(sandbox, files):
    folder = sandbox.open_folder("files") / "papers"
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def add(cli, base, files, *flags, status=0):
    folder = folder_of(cli.sandbox, files)
    return cli("knowledge", "add", base, *(folder / name for name in files), *flags, status=status)


def search(cli, base, query, *flags):
    return cli.json("knowledge", "search", base, query, *flags)["passages"]


def sources(cli, base, query):
    return [passage["document"] for passage in search(cli, base, query)]


def base_record(cli, name):
    return next(base for base in cli.json("knowledge", "list") if base["name"] == name)


def files_with(folder, word):
    """The files below the folder that have the word anywhere in their bytes."""
    found = []
    for path in folder.rglob("*"):
        try:
            found += [path] if word.encode() in path.read_bytes() else []
        except OSError:  # a folder, a socket, or one that has just gone
            pass
    return found
