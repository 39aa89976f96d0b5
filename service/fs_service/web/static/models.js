// The form's models. Their settings come from the server's list, so an added estimator appears too.
import { element, fill, select } from "./dom.js";
import { field, fieldset, input } from "./fields.js";

const NAMES = { linear: "Linear regression", neural: "Neural network" };

// What was typed, as JSON has it. The service says what is wrong with anything else.
export function typed(text) {
  if (["true", "false", "null"].includes(text)) return JSON.parse(text);
  if (text === "" || !Number.isFinite(Number(text))) return text;
  // As it is written where the browser allows: to an estimator, 1.0 is a share and 1 a count.
  const isJson = /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text);
  return isJson && JSON.rawJSON ? JSON.rawJSON(text) : Number(text);
}

function setting(name, schema) {
  const values = schema.type === "boolean" ? [true, false] : schema.enum;
  const isAmbiguous = schema.anyOf && Number.isInteger(schema.default);
  const usual = isAmbiguous ? "default" : `default: ${schema.default ?? "none"}`;
  const control = values
    ? select([["", usual], ...values.map((value) => [value, value])])
    : input({ placeholder: usual });
  const isList = schema.type === "array";
  const hint = [schema.description, isList && "Separate numbers by commas."].filter(Boolean);
  return {
    name,
    node: field(name, name, control, hint.join(" ")),
    isGiven: () => control.value.trim() !== "",
    read: (text = control.value.trim()) => (isList ? text.split(/[\s,]+/).map(typed) : typed(text)),
  };
}

function modelRow(catalogue, first, onRemove) {
  const names = catalogue.map(({ kind, estimator }, at) => [at, estimator ?? NAMES[kind] ?? kind]);
  const picker = select(names, { "aria-label": "Model", onchange: describe });
  const about = element("div");
  const remove = element("button.link", { type: "button", onclick: onRemove }, "Remove");
  const node = element("div.field.model", element("div.inline", picker, remove), about);
  let settings;

  function describe() {
    const { description, parameters } = catalogue[picker.value];
    settings = Object.entries(parameters).map(([name, schema]) => setting(name, schema));
    const fields = element(
      "div.pair",
      settings.map((each) => each.node),
    );
    fill(
      about,
      element("p.hint", description.replaceAll("`", "")),
      settings.length && element("details", element("summary", "Settings"), fields),
    );
  }

  function read(position) {
    const { kind, estimator } = catalogue[picker.value];
    node.dataset.field = `models.${position}`;
    for (const { name, node: own } of settings) {
      own.dataset.field = `models.${position}.${kind}.${estimator ? "params." : ""}${name}`;
    }
    const given = settings.filter((each) => each.isGiven());
    const params = Object.fromEntries(given.map((each) => [each.name, each.read()]));
    return estimator ? { kind, estimator, params } : { kind, ...params };
  }

  picker.value = first;
  describe();
  return { node, picker, remove, read };
}

export function modelFields(catalogue) {
  const list = element("div");
  const more = element(
    "button",
    { type: "button", onclick: () => add().picker.focus() },
    "Add a model",
  );
  let rows = [];

  function change(to) {
    rows = to;
    fill(
      list,
      rows.map(({ node }) => node),
    );
    for (const { remove } of rows) remove.hidden = rows.length === 1;
  }

  function add() {
    const row = modelRow(catalogue, Math.min(rows.length, 1), () => {
      change(rows.filter((other) => other !== row));
      more.focus();
    });
    change([...rows, row]);
    return row;
  }

  add();
  return {
    node: fieldset("models", "Models", list, more),
    read: () => ({ models: rows.map((row, position) => row.read(position)) }),
  };
}
