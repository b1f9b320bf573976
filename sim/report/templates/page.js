// Lets a reader sort each table by a column, and filter the long ones. The page is complete without this.
"use strict";

const FEWEST_ROWS_TO_FILTER = 8;
const SECONDS = { d: 86400, h: 3600, m: 60, s: 1, ms: 0.001 };
const collator = new Intl.Collator("en", { numeric: true });

// The amount that a cell such as "1h3m", "-$1,200.50" or "12%" stands for, or NaN if it is text.
function amountOf(text) {
  if (/^([\d.]+(ms|[dhms]))+$/.test(text)) {
    return [...text.matchAll(/([\d.]+)(ms|[dhms])/g)].reduce((sum, [, count, unit]) => sum + count * SECONDS[unit], 0);
  }
  return /\d/.test(text) ? Number(text.replace(/[$,%]/g, "")) : NaN;
}

// An empty cell comes before the amounts, and text such as "never" after them.
function compare(first, second) {
  const [a, b] = [first, second].map((text) => (/^-?$/.test(text) ? -Infinity : amountOf(text)));
  if (Number.isNaN(a) && Number.isNaN(b)) return collator.compare(first, second);
  return Number.isNaN(a) - Number.isNaN(b) || (a > b) - (a < b);
}

function sortBy(table, header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  const textOf = (row) => row.cells[header.cellIndex].textContent;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => sign * compare(textOf(a), textOf(b))));
}

function addSorting(table) {
  for (const header of table.tHead.rows[0].cells) {
    if (!header.textContent) continue;
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortBy(table, header));
    header.append(button);
  }
}

function addFilter(table) {
  const rows = [...table.tBodies[0].rows];
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" });
  const count = Object.assign(document.createElement("output"), { className: "quiet" });
  const filter = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  };
  input.addEventListener("input", filter);
  table.parentElement.before(input, count);
  filter();
}

for (const table of document.querySelectorAll("table")) {
  const rows = table.tBodies[0].rows.length;
  if (rows > 1) addSorting(table);
  if (rows >= FEWEST_ROWS_TO_FILTER) addFilter(table);
}
