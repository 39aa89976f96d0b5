// The form's optional sections. Each has its `node`, and `read`s its part of the spec.
import { Problem } from "./api.js";
import { element, headings, select, table } from "./dom.js";
import { checkboxes, choice, field, fieldset, input } from "./fields.js";
import { typed } from "./models.js";

const POWERS = [
  ["", "None"],
  [0.5, "Square root (λ = 0.5)"],
  ["log", "Logarithm (λ = 0)"],
  [-0.5, "Reciprocal square root (λ = −0.5)"],
  [-1, "Reciprocal (λ = −1)"],
];

const section = (title, path, ...children) =>
  element(
    "details.section",
    element("summary", title),
    element("div.field", { "data-field": path }, children),
  );

export function monitorFields() {
  const [fan, trace] = [input({ type: "checkbox" }), input({ type: "checkbox" })];
  const transform = select(POWERS);
  const toggle = (path, box, label, hint) =>
    element("div.field", { "data-field": path }, choice(box, label), element("p.hint", hint));
  return {
    node: section(
      "Transformation and robust estimators",
      null,
      toggle(
        "fan",
        fan,
        "Fan plot",
        "Which power of the response suits the linear model, and which rows decide it.",
      ),
      toggle(
        "robust_trace",
        trace,
        "Robust trace",
        "Whether LTS, S and MM estimates find the same outliers.",
      ),
      field(
        "transform",
        "Transform the response",
        transform,
        "The whole analysis runs on this scale.",
      ),
    ),
    read: () => ({
      fan: fan.checked,
      robust_trace: trace.checked,
      transform: transform.value ? typed(transform.value) : null,
    }),
  };
}

export function gateFields(columns) {
  const share = input({ inputmode: "decimal" });
  const rules = columns.map(({ name }) => ({
    name,
    stable: input({ type: "checkbox", "aria-label": `${name} must be stable` }),
    sign: select(
      [
        ["", "any"],
        ["positive", "positive"],
        ["negative", "negative"],
      ],
      {
        "aria-label": `Expected sign of ${name}`,
      },
    ),
  }));
  const grid = table(
    "Rules on predictors",
    headings("Predictor", "Must be stable", "Expected sign"),
    rules.map(({ name, stable, sign }) => [name, stable, sign]),
  );
  let offered = rules;
  return {
    node: section(
      "Acceptance rules",
      "gate",
      element("p.hint", "Your own gate. The result says pass, fail or inconclusive for each rule."),
      field("gate.max_outlier_share", "Largest share of outliers, in %", share),
      grid,
    ),
    offer(predictors) {
      offered = rules.filter(({ name }) => predictors.has(name));
      for (const { name, sign } of rules) sign.closest("tr").hidden = !predictors.has(name);
    },
    read() {
      const text = share.value.replace("%", "").replace(",", ".").trim();
      if (text && !(Number(text) >= 0 && Number(text) <= 100)) {
        throw new Problem("Give a number from 0 to 100.", 422, "gate.max_outlier_share");
      }
      const stable = offered.filter((rule) => rule.stable.checked).map(({ name }) => name);
      const signs = offered
        .filter(({ sign }) => sign.value)
        .map(({ name, sign }) => [name, sign.value]);
      if (!text && !stable.length && !signs.length) return {};
      // Rounded, because 0.7 / 100 falls just short of 0.007.
      const max_outlier_share = text ? Number((text / 100).toPrecision(12)) : null;
      return { gate: { max_outlier_share, stable, signs: Object.fromEntries(signs) } };
    },
  };
}

export function otherFields(columns) {
  const level = select([
    [0.95, "95%"],
    [0.99, "99%"],
    [0.999, "99.9%"],
  ]);
  const errors = select([
    ["fitted", "The data’s own errors"],
    ["normal", "Normal errors of one size"],
  ]);
  const seed = input({ inputmode: "numeric", value: "0" });
  const labels = element("textarea", { rows: 2, placeholder: "portfolio: retail" });
  const heading = Object.entries({ title: "Title", author: "Author", model_id: "Model id" }).map(
    ([key, name]) => ({ key, name, node: input({ maxlength: 250 }) }),
  );
  const categorical = checkboxes(
    columns.filter(({ type }) => type === "number").map(({ name }) => name),
  );
  level.value = 0.99;
  const label = (line) => {
    const [, key, value] = line.match(/^([^:]+):(.*)$/) ?? [];
    if (!key) throw new Problem(`Write “${line}” as name: value.`, 422, "labels");
    return [key.trim(), value.trim()];
  };
  return {
    node: section(
      "More options",
      null,
      element(
        "div.pair",
        field("level", "Level of the verdicts", level),
        field("seed", "Seed", seed),
      ),
      field(
        "errors",
        "Judge outliers by",
        errors,
        "Normal theory also flags heavy tails, skew and a spread that varies.",
      ),
      fieldset("categorical", "Numbers that are codes for categories", categorical.node),
      element(
        "div.pair",
        heading.map(({ key, name, node }) => field(`report.${key}`, `${name}, for the report`, node)),
      ),
      field(
        "labels",
        "Labels",
        labels,
        "One name: value on each line. They are printed in the report.",
      ),
    ),
    offer: (predictors) => categorical.only((name) => predictors.has(name)),
    read: () => ({
      level: Number(level.value),
      errors: errors.value,
      seed: typed(seed.value.trim() || "0"),
      categorical: categorical.chosen(),
      report: Object.fromEntries(heading.map(({ key, node }) => [key, node.value.trim() || null])),
      labels: Object.fromEntries(
        labels.value
          .split("\n")
          .filter((line) => line.trim())
          .map(label),
      ),
    }),
  };
}
