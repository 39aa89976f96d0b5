// The first view: drop a file, or take one that was uploaded before.
import { call } from "./api.js";
import {
  actionButton,
  alertOf,
  count,
  element,
  fill,
  heading,
  headings,
  moment,
  select,
  table,
} from "./dom.js";
import { choice, field, input } from "./fields.js";

// By dataset, for as long as the page is open: the file, and how it was read.
export const uploads = new Map();

async function upload(file, options = {}) {
  // To fetch, a file that cannot be read looks like a server that cannot be reached.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error("It is a folder, or it has changed since you chose it. Drop the file again.");
    });
  const dataset = await call("datasets", {
    method: "POST",
    body: file,
    query: { ...options, file_name: file.name },
    headers: { "Content-Type": "application/octet-stream" },
  });
  uploads.set(dataset.id, { file, options });
  return dataset;
}

function open(dataset) {
  const query = new URLSearchParams({ file: uploads.get(dataset.id).file.name });
  location.hash = `/datasets/${dataset.id}?${query}`;
}

// A list with no code in it. An empty parameter would not be sent.
const NO_CODES = ",";

// Asks for what the file leaves open, and reads it again. `replaces` is the dataset read before.
export function readingOptions({ file, options = {} }, { sheet, replaces }) {
  const name = input({ value: sheet });
  const mark = select([
    ["", "Work it out"],
    [".", "Point: 1,234.5"],
    [",", "Comma: 1.234,5"],
  ]);
  mark.value = options.decimal ?? "";
  const whole = (value, min) => input({ type: "number", min, value, placeholder: "Work it out" });
  const [header, number] = [whole(options.header, 0), whole(options.table, 1)];
  const isCleared = options.missing === NO_CODES;
  const codes = input({ value: isCleared ? "" : options.missing, placeholder: "-9999, ND" });
  const cleared = input({ type: "checkbox", onchange: () => (codes.disabled = cleared.checked) });
  cleared.checked = codes.disabled = isCleared;
  const readAgain = async () => {
    const dataset = await upload(file, {
      sheet: name.value,
      decimal: mark.value,
      header: header.value,
      table: number.value,
      missing: cleared.checked ? NO_CODES : codes.value.trim(),
    });
    // The service keeps a dataset that has searches.
    if (replaces) await call(`datasets/${replaces}`, { method: "DELETE" }).catch(() => {});
    open(dataset);
  };
  return element(
    "div.inline.reading",
    sheet != null && field("sheet", "Sheet", name),
    field("table", "Table number", number),
    field("header", "Header line", header),
    field("decimal", "Decimal mark", mark),
    field("missing", "Codes for a gap", codes),
    choice(cleared, "No number is a code for a gap"),
    actionButton("button", "Read again", readAgain),
  );
}

export async function uploadView({ signal, show }) {
  const status = element("div", { role: "status" });
  const picker = element("input.unseen", { type: "file", onchange: () => take([...picker.files]) });
  const zone = element(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => take([...event.dataTransfer.files]),
    },
    picker,
    element("strong", "Drop a file here, or ", element("u", "choose one")),
    element("span.hint", "CSV, Excel, Parquet, JSON, SAS, Stata or SPSS, with one row for each observation"),
  );

  async function take(files) {
    zone.classList.remove("over");
    picker.value = ""; // Or choosing the same file again, once mended, would do nothing.
    if (files.length !== 1) return fill(status, alertOf("Drop one file at a time."));
    const [file] = files;
    fill(status, element("p", `Reading ${file.name}…`), element("progress"));
    try {
      const dataset = await upload(file);
      if (!signal.aborted) open(dataset);
    } catch ({ message, status: code }) {
      const sheet = /\.xls[xmb]?$/i.test(file.name) ? "" : null;
      const options = code === 422 && file.size > 0 && readingOptions({ file }, { sheet });
      fill(status, alertOf(`${file.name}: ${message}`), options);
    }
  }

  const earlier = element("section");
  const lead =
    "The Forward Search fits your model to the rows that agree with each other, then lets the " +
    "others in one by one. It shows which findings hold throughout, and which rest on a few rows.";
  const title = heading("Which rows do your model’s conclusions rest on?");
  show("New search", element("div.narrow", title, element("p.lead", lead), zone, status, earlier));
  await call("datasets", { query: { limit: 10 }, signal }).then(
    ({ items }) =>
      fill(earlier, items.length && [element("h2", "Recent data"), datasetTable(items)]),
    (error) => fill(earlier, alertOf(error.message)),
  );
}

function datasetTable(datasets) {
  const columns = [...headings("Uploaded", "Columns"), { name: "Rows", is_numeric: true }];
  const rows = datasets.map(({ id, created_at, columns, rows }) => [
    element("a", { href: `#/datasets/${id}` }, moment(created_at)),
    columns
      .slice(0, 6)
      .map(({ name }) => name)
      .join(", ") + (columns.length > 6 ? ", …" : ""),
    count(rows),
  ]);
  return table("Recent data", columns, rows);
}
