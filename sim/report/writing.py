"""Rendering a page as HTML or Markdown, and writing its files."""

import base64
import hashlib
from collections.abc import Callable
from importlib import resources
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
    return _data_address(picture.png)


def _data_address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _script() -> dict[str, Markup]:
    """The page's one script, and the hash by which its security policy allows that and no other."""
    code = resources.files("sim.report").joinpath("templates/page.js").read_text("utf-8")
    return {"code": Markup(code), "hash": Markup(base64.b64encode(hashlib.sha256(code.encode()).digest()).decode())}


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
        "embedded": lambda png: Markup(_data_address(png)),
        "fenced": lambda code: Markup(text.fenced(code)),
        "preformatted": lambda code: Markup.escape(text.code_lines(code)),
    }
    return environment.get_template(template).render(page=page, version=VERSION, script=_script())
