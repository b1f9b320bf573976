"""Users' text stays text, in every block and in both forms."""

import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from sim.report.drawing import legend, picture
from sim.report.page import Bullets, Card, Code, Columns, Page, Picture, Section, Table, Text, Tiles, table
from sim.report.text import label
from sim.report.writing import as_html, as_markdown, write_page

AWKWARD = [
    "<script>alert(1)</script>",
    '"><img src=x>',
    "[a](http://example.com) ![b](c) <http://example.com>",
    "a | b `c` **d** _e_ ~~f~~ &amp; \\",
    "# title",
    "1. one",
    "- - -",
    "---",
    "``` {{ 7 * 7 }}",
]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes if name != "class"]))

    def handle_data(self, data):
        self.text += data


def page_saying(text):
    blocks = [Text(text), Bullets(text, [text]), Code(text, text), Card("bad", text, text, text, {text: text})]
    blocks += [Table([text], [[text]], title=text), Tiles({text: text}), Picture("one", text, text, b"")]
    blocks.append(Columns([*blocks], [Card("bad", text, text, text, {"first": text, text: text})]))
    return Page(text, blocks, [Section(text, blocks)])


def from_markdown(page):
    return MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(page, lambda _: "one.png"))


@pytest.mark.parametrize("render", [as_html, from_markdown])
@pytest.mark.parametrize("text", AWKWARD)
def test_text_adds_no_markup_and_loses_nothing(text, render):
    awkward, harmless = Parsed(render(page_saying(text))), Parsed(render(page_saying("harmless")))
    assert awkward.tags == harmless.tags
    assert awkward.text == harmless.text.replace("harmless", text)


def test_markdown_mentions_no_one_and_holds_no_formula_or_control_character():
    markdown = as_markdown(Page("@team $x$ \x1b[2J \u202e\nnext", [], []), str)
    assert markdown.splitlines()[0] == r"# @&#8288;team \$x\$ \\x1b\[2J \\u202e next"


def test_a_figure_draws_any_label_as_it_is():
    names = [r"$\nonsense{$", "_hidden", "名前", "x" * 500]

    def draw(figure):
        axes = figure.subplots()
        axes.set_title(label(names[0]))
        legend(figure, [(name, axes.plot([0, 1])[0]) for name in names])
        shown = [text.get_text().strip() for text in figure.legends[0].texts]
        assert (shown[:3], len(shown[3])) == (names[:3], 48)

    assert picture("one", "One", 2, draw).png.startswith(b"\x89PNG")


def test_a_long_table_says_what_it_leaves_out():
    rows, note = table(["n"], ([str(n)] for n in range(1500)), most=3)
    assert (len(rows.rows), note.text) == (3, "The first 3 of 1,500 are shown.")


def test_markdown_links_to_the_pictures_beside_it(tmp_path):
    write_page(Page("Title", [Picture("pods", "Pods", "", b"png")], []), tmp_path / "my (new) report.md")
    assert re.findall(r"\]\((.*)\)", (tmp_path / "my (new) report.md").read_text()) == [
        "my%20%28new%29%20report-pods.png"
    ]
    assert (tmp_path / "my (new) report-pods.png").read_bytes() == b"png"
