"""Finds the signs that a saved response of the AWS CLI holds only a part of the results."""

import re
from collections import Counter
from collections.abc import Iterator

from sim.inputs.fields import Field
from sim.inputs.files.records import located, records
from sim.inputs.files.streams import Stream
from sim.inputs.traces.context import ReadContext

_LISTS = ("events", "results", "SpotPriceHistory", "InstanceTypes", "InstanceTypeOfferings", "PriceList")
_EMPTY_PAGE = re.compile(
    r'\s*\{\s*("queryLanguage"\s*:\s*"\w+"\s*,\s*)?"(events|results)"\s*:\s*\[\s*\]\s*,'
    r'\s*"(searchedLogStreams|[Nn]extToken|statistics)"'
)
_INSIGHTS_LIMIT = 10_000
_MORE_PAGES = "it has a NextToken, so later pages are missing; fetch it again without --max-items or --no-paginate"
_SHORTER = "query shorter periods, or use `aws logs filter-log-events`"


def is_empty_page(stream: Stream) -> bool:
    """Whether this is a response of CloudWatch Logs that has no records, and so does not show what was asked for."""
    return bool(_EMPTY_PAGE.match(stream.head))


class Pages:
    """The top-level records of the files of one recording, each of which may be a page of a response."""

    def __init__(self) -> None:
        self._has_token: dict[tuple[str, Stream], bool] = {}
        """For each kind of response and each file, whether its last page points to another."""
        self._rows = Counter[Stream]()
        """The rows of Logs Insights."""
        self._matched: dict[Stream, int] = {}
        self._unfinished: dict[Stream, str] = {}

    def add(self, record: Field, stream: Stream) -> None:
        if not isinstance(record.value, dict):
            return
        if "@message" in record.value:  # the console exports the rows alone
            self._rows[stream] += 1
        name = next((name for name in _LISTS if name in record.value), None)
        if name:
            self._has_token[name, stream] = bool(record["NextToken"] or record["nextToken"])
        if name == "results":
            self._add_query_results(record, stream)

    def _add_query_results(self, record: Field, stream: Stream) -> None:
        self._rows[stream] += len(list(record["results"]))
        matched = record["statistics"]["recordsMatched"]
        if matched.given and not record["nextToken"]:
            count = matched.holding(round(matched.value) if isinstance(matched.value, float) else matched.value)
            self._matched[stream] = self._matched.get(stream, 0) + count.integer(most=2**62)
        if record["status"].text("Complete") != "Complete":
            self._unfinished[stream] = record["status"].text()

    def missing(self) -> list[tuple[Stream, str]]:
        """Each file that lacks results, with the cause."""
        # A response that is saved a page to a file has exactly one page without a token.
        last_pages = Counter(name for (name, _), has_token in self._has_token.items() if not has_token)
        found = [(s, _MORE_PAGES) for (name, s), token in self._has_token.items() if token and last_pages[name] != 1]
        for stream, status in self._unfinished.items():
            found.append((stream, f"the Logs Insights query was {status}, and not Complete; get its results again"))
        for stream, rows in self._rows.items():
            if rows < self._matched.get(stream, 0):
                matched = self._matched[stream]
                found.append((stream, f"Logs Insights matched {matched:,} records, and gave {rows:,}; {_SHORTER}"))
            elif rows == _INSIGHTS_LIMIT and stream not in self._matched:
                found.append((stream, f"it has {rows:,} rows, which is the most that Logs Insights gives; {_SHORTER}"))
        return found


def paged_records(context: ReadContext) -> Iterator[tuple[int, Field]]:
    """The records of all the files, each with its line. At the end, the files that lack results are reported."""
    pages = Pages()
    for stream in context.streams:
        for line, record in records(stream, context.dropped):
            with located(line):
                pages.add(record, stream)
            yield line, record
    for stream, cause in pages.missing():
        context.report_incomplete(stream, cause)
