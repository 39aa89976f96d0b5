// What was read of a dataset, beside the form that starts a search on it.
import { call, inPageWords, parseSpec, searchWithSpec } from "./api.js";
import { actionButton, count, counted, element, heading, headings, moment, table } from "./dom.js";
import { searchForm } from "./form.js";
import { addressOf, readingOptions, uploads } from "./upload.js";

// `from` in the address names the search whose spec the form begins with.
export async function datasetView({ id, query, signal, show, go }) {
  const from = query.get("from");
  const draft = history.state;
  const [dataset, catalogue, earlier] = await Promise.all([
    call(`datasets/${id}`, { signal }),
    call("models", { signal }),
    from &&
      searchWithSpec(from, signal).catch((error) => {
        if (!draft || error.status !== 404) throw error;
      }),
  ]);
  const file = dataset.source?.file_name ?? query.get("file");
  const isSameData = earlier?.dataset_id === id;
  const spec = draft ? parseSpec(draft) : earlier ? specFrom(earlier, isSameData) : {};
  if (!draft && earlier?.result_sha256) {
    const { data, provenance } = await call(`searches/${earlier.id}/findings`, { signal });
    // In other data the rarer value may be the other one.
    if (!isSameData) spec.event ??= data.event;
    // Release 0.2.0 did not name a model after its column, and a gate may use the old name.
    provenance.spec.models.forEach(({ name, prediction }, at) => {
      if (prediction && name !== prediction) spec.models[at].name ??= name;
    });
  }
  const form = searchForm({
    dataset,
    catalogue,
    file,
    spec,
    signal,
    onDraft: (text) => signal.aborted || history.replaceState(text, ""),
    onStarted: (search) =>
      signal.aborted ||
      go(`/searches/${search.id}${earlier?.result_sha256 && !isSameData ? `?since=${from}` : ""}`),
  });
  const onRead = (again) => {
    const draft = history.state && JSON.stringify(withoutRowNumbers(parseSpec(history.state)));
    if (!signal.aborted) go(addressOf(again, from), { draft, replace: true });
  };
  const heldFrom = isSameData ? null : earlier?.spec.holdout?.from;
  const origin =
    earlier &&
    element(
      "p",
      "The form began with every setting of ",
      element(
        "a",
        { href: `#/searches/${earlier.id}` },
        `the search of ${moment(earlier.created_at)}`,
      ),
      isSameData ? "." : ", except those that name its rows.",
      heldFrom != null && ` Its holdout began at ${heldFrom}: check that this suits the new data.`,
    );
  const both = element("div.setup", understood(dataset, onRead), form);
  show("New search", heading(file ?? "New search"), origin, both);
}

function specFrom({ spec }, isSameData) {
  // The form writes these two labels afresh.
  const { response, file, ...labels } = spec.labels ?? {};
  return { ...(isSameData ? spec : withoutRowNumbers(spec)), labels };
}

// In other data, the same numbers would name other rows.
const withoutRowNumbers = (spec) => ({
  ...spec,
  leave_out: null,
  start: { ...spec.start, rows: null },
  fan: spec.fan?.starts ? { ...spec.fan, starts: null } : spec.fan,
});

function understood({ id, rows, columns, lines_skipped: skipped, sheet, sheets, tables }, onRead) {
  const shape = `${counted(rows, "row")} and ${counted(columns.length, "column")}`;
  const notes = columns
    .filter(({ note }) => note)
    .map(({ note }) => element("li", inPageWords(note)));
  if (tables > 1) notes.unshift(element("li", `The file has ${tables} tables, and one was read.`));
  const upload = uploads.get(id);
  const isOpen =
    sheet != null || notes.length > 0 || Object.values(upload?.options ?? {}).some(Boolean);
  const remove = async () => {
    if (!confirm("Delete this data and every search of it, for good?")) return;
    await call(`datasets/${id}`, { method: "DELETE", query: { cascade: true } });
    location.hash = "/";
  };
  return element(
    "section.understood",
    element("h2", "What was read"),
    element("p", sheet == null ? `${shape}.` : `${shape}, from the sheet “${sheet}”.`),
    notes.length && element("ul.notice", notes),
    upload
      ? element(
          "details",
          { open: isOpen },
          element("summary", "Read it another way"),
          readingOptions(upload, { sheet, sheets, replaces: id, onRead }),
        )
      : isOpen && element("p.hint", "To read it another way, drop the file again."),
    table(
      "Columns",
      [...headings("Column", "Type"), { name: "Missing", is_numeric: true }],
      columns.map(({ name, type, missing }) => [name, type, count(missing)]),
    ),
    skipped.length && [
      element("h3", "Lines skipped"),
      table(
        "Lines skipped",
        headings("Line", "Reason"),
        skipped.map(({ line, reason }) => [String(line), reason]),
      ),
    ],
    element(
      "p.actions",
      element("a", { href: `#/searches?dataset=${id}` }, "Searches of this data"),
      actionButton("button.link", "Delete this data", remove),
    ),
  );
}
