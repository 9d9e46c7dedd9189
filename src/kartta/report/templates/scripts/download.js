// The selection as a CSV file, in the dialect of the table it came from.
"use strict";

const formulaStart = new RegExp(`^${rows.csv.formulaStart}`);
const plainNumber = /^-?\d+$/; // whole numbers too long for JavaScript arrive as text

function csvCell(value) {
  if (value === null) return "";
  if (typeof value !== "string") return String(value).replace(".", rows.csv.decimal);
  const text = formulaStart.test(value) && !plainNumber.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

function csvLine(row) {
  const unit = rows.units[row];
  return [...rows.cells[row], rows.numbers[row], unit, clusterOf(unit), rows.novel[row]];
}

byId("download").addEventListener("click", () => {
  const lines = [rows.csv.header, ...selectedRows().map(csvLine)];
  const text = lines.map((line) => `${line.map(csvCell).join(rows.csv.sep)}\n`).join("");
  const { cluster } = state.selection;
  const words = cluster === undefined ? selectionName() : `cluster ${cluster} of ${state.k}`;
  const name = words.toLowerCase().replace(/[:\s]+/g, "-");
  const link = element("a", {
    // The byte order mark tells Excel that the file is UTF-8.
    href: URL.createObjectURL(new Blob(["\uFEFF", text], { type: "text/csv" })),
    download: `${name}${listed.length < selectedCount() ? "-sample" : ""}.csv`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
});
