// The embedded rows: those of the selection as a table, and the search by id.
"use strict";

const { rows } = data;
const everyRow = rows.ids.map((_, row) => row);
const MOST_COLUMNS = 200;
const MOST_MATCHES = 8;

const shownColumns = rows.columns
  .map((column, index) => ({ ...column, index }))
  .filter((column) => !column.isId)
  .slice(0, MOST_COLUMNS)
  .map((column) => ({ ...column, decimals: column.numeric ? sharedDecimals(column) : 0 }));
const pageSize = Math.max(15, Math.min(100, Math.floor(1000 / shownColumns.length)));

/** The selection's rows, in the table's order. */
function selectedRows() {
  if (selectedEpisode()) return everyRow.filter((row) => rows.episodes[row] === state.selection.episode);
  if (!isClassOfRows()) return everyRow.filter((row) => isSelected(rows.units[row]));
  const { name, levels } = selectedLayer();
  const column = rows.columns.findIndex((each) => each.name === name);
  // A value that is not among the levels is one of the rare ones, which pooled_levels puts together.
  const levelOf = (text) => levels.indexOf(levels.includes(text) ? text : "(other values)");
  const isOfClass = (value) => value !== null && levelOf(String(value)) === state.selection.level;
  return everyRow.filter((row) => rows.units[row] >= 0 && isOfClass(rows.cells[row][column]));
}

/** Decimals that line up a column's numbers: enough to show them exactly, or else four digits of most. */
function sharedDecimals({ index }) {
  const sizes = rows.cells.map((cells) => Math.abs(cells[index])).filter(Boolean);
  const exact = [0, 1, 2, 3, 4].find((n) => sizes.every((size) => Number(size.toFixed(n)) === size));
  return exact ?? Math.max(2, 3 - Math.floor(Math.log10(Float64Array.from(sizes).sort()[sizes.length >> 1])));
}

function cellText(column, row) {
  const value = rows.cells[row][column.index];
  if (typeof value !== "number") return value ?? "";
  const text = column.decimals <= 8 && Math.abs(value) < 1e15 ? value.toFixed(column.decimals) : "0";
  return Number(text) || !value ? text.replace("-", "−") : spell(Number(value.toPrecision(4)));
}

function tableRow(row) {
  const id = element("th", { scope: "row" }, rows.ids[row]);
  if (rows.novel[row]) id.append(element("span", { className: "tag" }, "novel"));
  const values = shownColumns.map((column) =>
    element("td", { className: column.numeric ? "number" : "" }, cellText(column, row)),
  );
  return element("tr", { className: row === state.selection.row ? "found" : "" }, id, ...values);
}

let listed = [];

function listMore() {
  const body = byId("row-table").tBodies[0];
  body.append(...listed.slice(body.rows.length, body.rows.length + pageSize).map(tableRow));
  byId("more").hidden = body.rows.length === listed.length;
  byId("more").textContent = `… and ${counted(listed.length - body.rows.length, "more row")}`;
}

function describeListing(total) {
  const notes = [];
  if (!total) notes.push(`No ${data.noun} lies here.`);
  if (listed.length < total)
    notes.push(`This page's sample holds ${listed.length.toLocaleString("en")} of them.`);
  if (shownColumns.length === MOST_COLUMNS) notes.push(`The first ${MOST_COLUMNS} columns are shown.`);
  byId("rows-note").textContent = notes.join(" ");
}

byId("row-table").tHead.rows[0].append(
  ...shownColumns.map((column) =>
    element("th", { scope: "col", className: column.numeric ? "number" : "" }, column.name),
  ),
);
byId("more").addEventListener("click", listMore);

watch(["selection"], () => {
  const found = state.selection?.row;
  listed = selectedRows().sort((a, b) => (b === found) - (a === found));
  byId("row-table").tBodies[0].replaceChildren();
  byId("row-scroll").hidden = byId("download").hidden = !listed.length;
  if (!state.selection) return;
  describeListing(selectedCount());
  listMore();
  const similar = ("unit" in state.selection && rows.similar[listed[0]]) || [];
  byId("similar").replaceChildren("Most like this row, in other cells:", ...similar.map(rowButton));
  byId("similar").hidden = !similar.length;
  byId("row-scroll").scrollTop = 0;
});

const searchKeys = rows.ids.map(searchKey);

/** The rows whose id holds the text: exact matches first, then the rest in the table's order. */
function findRows(text) {
  const key = searchKey(text);
  const found = key ? everyRow.filter((row) => searchKeys[row].includes(key)) : [];
  return found.sort((a, b) => (searchKeys[b] === key) - (searchKeys[a] === key));
}

function rowButton(row) {
  if (rows.units[row] < 0) return element("span", {}, `${rows.ids[row]} lies in no cell`);
  const button = element("button", { type: "button", className: "link" }, rows.ids[row]);
  button.dataset.row = row;
  return button;
}

/** Select a row's cell, or nothing if there is no such row or it lies in no cell. */
function selectRow(row) {
  update({ selection: rows.units[row] >= 0 ? { unit: rows.units[row], row } : null });
}

byId("search").addEventListener("input", (event) => {
  const found = findRows(event.target.value);
  const parts = found.slice(0, MOST_MATCHES).map(rowButton);
  if (found.length > parts.length)
    parts.push(`and ${(found.length - parts.length).toLocaleString("en")} more`);
  if (!found.length && event.target.value.trim()) {
    parts.push(rows.complete ? "No such row." : "No such row in this page's sample.");
  }
  byId("matches").replaceChildren(...parts);
  if (found.length === 1 || searchKeys[found[0]] === searchKey(event.target.value)) selectRow(found[0]);
  // What the first letters found must not pass for the answer to the whole text.
  else if (searchKey(event.target.value) && state.selection) update({ selection: null });
});

byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && searchKey(event.target.value)) selectRow(findRows(event.target.value)[0]);
});

onClick("[data-row]", (button) => {
  if (!button.closest("#map")) goTo("map");
  selectRow(Number(button.dataset.row));
});
