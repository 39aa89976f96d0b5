// What was read of a dataset, and the form that starts a search on it.
import { call, inPageWords, Problem } from "./api.js";
import { actionButton, count, counted, element, heading, headings, select, table } from "./dom.js";
import { checkboxes, choice, clearErrors, field, fieldset, input, showError } from "./fields.js";
import { modelFields } from "./models.js";
import { gateFields, monitorFields, otherFields } from "./options.js";
import { readingOptions, uploads } from "./upload.js";

// By dataset, so that going back finds the form as it was left.
const forms = new Map();

export async function formView({ id, query, signal, show }) {
  const [dataset, catalogue] = await Promise.all([
    call(`datasets/${id}`, { signal }),
    call("models", { signal }),
  ]);
  const file = query.get("file") ?? uploads.get(id)?.file.name;
  if (!forms.has(id)) forms.set(id, searchForm(dataset, catalogue, file));
  const both = element("div.setup", understood(dataset), forms.get(id));
  show("New search", heading(file ?? "New search"), both);
}

function understood({ id, rows, columns, lines_skipped: skipped, sheet, tables }) {
  const shape = `${counted(rows, "row")} and ${counted(columns.length, "column")}`;
  const notes = columns
    .filter(({ note }) => note)
    .map(({ note }) => element("li", inPageWords(note)));
  if (tables > 1) notes.unshift(element("li", `The file has ${tables} tables, and one was read.`));
  const upload = uploads.get(id);
  const isOpen = sheet != null || notes.length > 0 || Object.values(upload?.options ?? {}).some(Boolean);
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
          readingOptions(upload, { sheet, replaces: id }),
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

function roleFields(columns) {
  const names = columns.map(({ name }) => name);
  const pick = (none) => select([["", none], ...names.map((name) => [name, name])]);
  const [response, time, label] = [pick("Choose a column"), pick("None"), pick("None")];
  const [weights, cluster] = [pick("None"), pick("None")];
  const dateFormat = input({ placeholder: "%d/%m/%Y" });
  const dateField = field(
    "date_format",
    "Date format",
    dateFormat,
    "%d is the day, %m the month and %Y the year.",
  );
  const automatic = input({ type: "radio", name: "predictors", checked: true });
  const predictors = checkboxes(names);
  const isFree = (name) =>
    ![response, time, label, weights, cluster].some(({ value }) => value === name);
  dateField.hidden = true;
  return {
    node: [
      field("response", "Response", response, "The column that the model explains."),
      element(
        "div.pair",
        field("time", "Time column", time, "The tests then allow for time order."),
        field("id", "Id column", label, "Names the rows in the findings."),
      ),
      dateField,
      fieldset(
        "predictors",
        "Predictors",
        choice(
          automatic,
          "Every usable column",
          element("span.hint", " (not ids, dates or free text)"),
        ),
        choice(input({ type: "radio", name: "predictors" }), "The columns that I choose"),
        predictors.node,
      ),
      element(
        "details.section",
        element("summary", "Weights and clusters"),
        element(
          "div.pair",
          field("weights", "Weights", weights, "Sampling or precision weights."),
          field("cluster", "Cluster", cluster, "Groups rows whose errors may be alike."),
        ),
      ),
    ],
    // Brings the fields into line with each other, and gives the columns that may be predictors.
    update() {
      predictors.node.hidden = automatic.checked;
      predictors.only(isFree);
      if (!time.value) dateField.hidden = true;
      return new Set(automatic.checked ? names.filter(isFree) : predictors.chosen());
    },
    read() {
      if (!response.value) throw new Problem("Choose the column to explain.", 422, "response");
      if (!automatic.checked && !predictors.chosen().length) {
        throw new Problem("Choose at least one predictor.", 422, "predictors");
      }
      return {
        response: response.value,
        predictors: automatic.checked ? null : predictors.chosen(),
        time: time.value || null,
        date_format: (!dateField.hidden && dateFormat.value.trim()) || null,
        id: label.value || null,
        weights: weights.value || null,
        cluster: cluster.value || null,
      };
    },
  };
}

function searchForm({ id, columns }, catalogue, file) {
  const roles = roleFields(columns);
  const others = [
    modelFields(catalogue),
    monitorFields(),
    gateFields(columns),
    otherFields(columns),
  ];
  const sections = [roles, ...others];
  const run = element("button.primary", "Run the search");
  const form = element(
    "form.card",
    { novalidate: true, oninput: mend, onchange: update, onsubmit: submit },
    element("h2", "What to search"),
    sections.map(({ node }) => node),
    element("div.field", { "data-field": "" }, run),
  );
  // A request that got no answer is sent again under the same key, so that it runs only once.
  let unanswered = null;

  // An error is about what its field held before.
  function mend({ target }) {
    clearErrors(target.closest(".field"));
  }

  function update() {
    const predictors = roles.update();
    for (const section of others) section.offer?.(predictors);
  }

  async function submit(event) {
    event.preventDefault();
    if (run.ariaBusy) return;
    run.ariaBusy = "true";
    clearErrors(form);
    try {
      const spec = Object.assign({ dataset: { id } }, ...sections.map((section) => section.read()));
      // The list of searches shows labels alone, so these tell one search from another.
      const named = Object.entries({ response: spec.response, ...(file && { file }) });
      const short = named.map(([key, value]) => [key, [...value].slice(0, 250).join("")]);
      const body = JSON.stringify({
        ...spec,
        labels: { ...Object.fromEntries(short), ...spec.labels },
      });
      if (unanswered?.body !== body) {
        unanswered = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
      }
      const headers = { "Content-Type": "application/json", "Idempotency-Key": unanswered.key };
      const search = await call("searches", { method: "POST", body, headers });
      unanswered = null;
      location.hash = `/searches/${search.id}`;
    } catch (error) {
      showError(form, error);
    }
    run.ariaBusy = null;
  }

  update();
  return form;
}
