// The first view: drop a file, or take one that was uploaded before.
import { call, contentOf } from "./api.js";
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

const EXAMPLES = [
  [
    "Losses with masked outliers",
    "simulated_masked_outliers.csv",
    { response: "loss", id: "loan" },
  ],
  ["A default scorecard", "simulated_scorecard.csv", { response: "status", id: "loan" }],
];
const AGAIN =
  "The form will have that search’s settings, and the result will be compared with that search’s.";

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

// `from` is the search whose spec the form begins with.
export const addressOf = ({ id }, from) =>
  `/datasets/${id}${from ? `?${new URLSearchParams({ from })}` : ""}`;

// A list with no code in it. An empty parameter would not be sent.
const NO_CODES = ",";

// Asks for what the file leaves open, and reads it again. `replaces` is the dataset read before.
export function readingOptions({ file, options = {} }, { sheet, sheets, replaces, onRead }) {
  const name = sheets?.length
    ? select(
        sheets.map((own) => [own, own]),
        {},
        sheet,
      )
    : input({ value: sheet });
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
    onRead(dataset);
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

export async function uploadView({ query, signal, show, go }) {
  const from = query.get("from");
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
    element(
      "span.hint",
      "CSV, Excel, Parquet, JSON, SAS, Stata or SPSS, with one row for each observation",
    ),
  );

  let latest = 0;

  // Of two files dropped in quick succession, the second is the one that was meant.
  async function take(files, spec) {
    const turn = ++latest;
    const onRead = (dataset) => {
      if (signal.aborted || turn !== latest) return;
      go(addressOf(dataset, from), { draft: spec && JSON.stringify(spec) });
    };
    zone.classList.remove("over");
    picker.value = ""; // Or choosing the same file again, once mended, would do nothing.
    if (files.length !== 1) return fill(status, alertOf("Drop one file at a time."));
    const [file] = files;
    fill(status, element("p", `Reading ${file.name}…`), element("progress"));
    try {
      onRead(await upload(file));
    } catch ({ message, status: code }) {
      if (turn !== latest) return;
      const sheet = /\.xls[xmb]?$/i.test(file.name) ? "" : null;
      const options = code === 422 && file.size > 0 && readingOptions({ file }, { sheet, onRead });
      fill(status, alertOf(`${file.name}: ${message}`), options);
    }
  }

  const example = ([text, name, spec]) =>
    actionButton("button.link", text, async () => {
      await take([new File([await contentOf(`web/${name}`)], name)], spec);
    });
  const examples = element("p.actions", "No file? Try simulated data:", EXAMPLES.map(example));
  const earlier = element("section");
  const lead =
    "The Forward Search fits your model to the rows that agree with each other, then lets the " +
    "others in one by one. It shows which findings hold throughout, and which rest on a few rows.";
  const title = heading("Which rows do your model’s conclusions rest on?");
  const opening = from
    ? [heading("Run it on a new file"), element("p.lead", AGAIN), zone]
    : [title, element("p.lead", lead), zone, examples];
  show("New search", element("div.narrow", opening, status, earlier));
  await call("datasets", { query: { limit: 10 }, signal }).then(
    ({ items }) =>
      fill(earlier, items.length && [element("h2", "Recent data"), datasetTable(items, from)]),
    (error) => fill(earlier, alertOf(error.message)),
  );
}

function datasetTable(datasets, from) {
  const columns = [...headings("File", "Uploaded", "Columns"), { name: "Rows", is_numeric: true }];
  const rows = datasets.map(({ id, created_at, columns, rows, source }) => [
    element("a.name", { href: `#${addressOf({ id }, from)}` }, source?.file_name ?? "Unnamed"),
    moment(created_at),
    columns
      .slice(0, 6)
      .map(({ name }) => name)
      .join(", ") + (columns.length > 6 ? ", …" : ""),
    count(rows),
  ]);
  return table("Recent data", columns, rows);
}
