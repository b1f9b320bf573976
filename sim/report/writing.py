"""Rendering a page as HTML or Markdown, and writing its files."""

import base64
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from sim.report import text
from sim.report.page import Page, Picture
from sim.store.files import write_whole
from sim.version import VERSION


def write_page(page: Page, path: Path) -> None:
    """The pictures of `report.md` go beside it, as `report-NAME.png`."""
    if path.suffix.lower() != ".md":
        write_whole(path, as_html(page))
        return
    files = {picture.name: path.with_name(f"{path.stem}-{picture.name}.png") for picture in page.pictures}
    for picture in page.pictures:
        write_whole(files[picture.name], picture.png)
    write_whole(path, as_markdown(page, lambda picture: quote(files[picture.name].name, errors="surrogateescape")))


def as_html(page: Page) -> str:
    return _render("page.html", page, text.one_line, _embedded)


def as_markdown(page: Page, source: Callable[[Picture], str]) -> str:
    """`source` gives the address of each picture."""
    return _render("page.md", page, text.markdown, source)


def _embedded(picture: Picture) -> str:
    return f"data:image/png;base64,{base64.b64encode(picture.png).decode()}"


def _render(template: str, page: Page, clean: Callable[[str], str], source: Callable[[Picture], str]) -> str:
    """Every value passes through `clean` unless it is Markup, so a template cannot forget to escape one."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sim.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        finalize=lambda value: value if isinstance(value, Markup) else clean(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "source": lambda picture: Markup(source(picture)),
        "fenced": lambda code: Markup(text.fenced(code)),
        "preformatted": lambda code: Markup.escape(text.code_lines(code)),
    }
    return environment.get_template(template).render(page=page, version=VERSION)
