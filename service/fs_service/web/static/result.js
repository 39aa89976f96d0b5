// A result: the findings, then one model at a time, then the data and where it all came from.
import { call, download } from "./api.js";
import { chartFigure, loadVega, Selection } from "./charts.js";
import { actionButton, alertOf, element, fill, heading, labelList, moment, tag } from "./dom.js";
import { explorer } from "./explorer.js";
import { csvButton, tableFigure } from "./tables.js";

// A model's sections: the title, the topic of the finding that opens it, and what it shows.
const SECTIONS = [
  ["The predictions as they are", "Bias", "table:bias table:given-coefficients"],
  ["The holdout", "Holdout", "table:holdout table:holdout-bias table:holdout-outliers"],
  [
    "What each predictor’s effect rests on",
    null,
    "table:verdicts table:responsible chart:deletion-t-hac chart:deletion-t chart:deletion-f table:jumps",
  ],
  [
    "The fewest rows that overturn it",
    null,
    "table:overturn chart:overturn table:row-sets table:overturn-rows table:movers",
  ],
  ["Outliers", null, "table:outliers table:runs"],
  ["The fit", null, "table:regression chart:link-test"],
  [
    "Accuracy and calibration",
    "Accuracy",
    "table:accuracy chart:calibration table:calibration chart:auc",
  ],
  ["Which predictors are needed", "Selection", "chart:importance table:reduction"],
  ["Transformation of the response", "Fan plot", "chart:fan table:fan"],
  [
    "Other robust estimators",
    "Robust trace",
    "table:robust-regression chart:robust-s-residuals chart:robust-s-coefficients chart:robust-lts-residuals chart:robust-lts-coefficients chart:robust-mm-residuals chart:robust-mm-coefficients",
  ],
];
const COMPARISON = "chart:periods chart:entry-steps table:periods table:rows";
const DATA =
  "table:rows-set-aside table:columns-left-out table:summary table:levels chart:correlation";
const GUIDE =
  "Each predictor is tested with the outliers and without them. Stable: significant both ways. " +
  "Outlier driven: significant only with them. Masked: significant only without them. " +
  "Sign change: they reverse its effect. Inconclusive: it cannot be tested, or its test changes " +
  "once persistent errors are filtered out. Rows are numbered from 0, among the file’s data rows.";

export async function resultView(search, actions, view) {
  const { signal, show } = view;
  const path = `searches/${search.id}`;
  const overview = await call(`${path}/overview`, { signal });
  const result = { id: search.id, path, overview, charts: new Map() };
  const rest = element("div", element("p.hint", { role: "status" }, "Drawing the charts…"));
  show(overview.response, header(search, result, actions), findings(result), rest);
  try {
    const [charts, tables] = await Promise.all([
      call(`${path}/charts`, { signal }),
      call(`${path}/tables`, { signal }),
      loadVega(),
    ]);
    for (const chart of charts.items) result.charts.set(chart.key, chart);
    fill(
      rest,
      models(result, view),
      comparisons(result, signal),
      overview.models.length === 1 &&
        overview.tables.scorecard &&
        section("Scorecard", tableFigure(result, "scorecard")),
      section("Data", exhibits(result, "", DATA, signal)),
      provenance(result, tables.items),
    );
  } catch (error) {
    fill(rest, alertOf(error.message));
  }
}

const section = (title, ...children) => element("section", element("h2", title), children);

function header(search, { id, path, overview }, actions) {
  const level = Number((100 * overview.level).toPrecision(12));
  const labels = { ...search.labels };
  if (labels.response === overview.response) delete labels.response;
  const report = () => download(`${path}/report`, `report-${id}.html`);
  return element(
    "header.result",
    element(
      "div",
      heading([element("span.soft", "Response: "), overview.response]),
      element("p", `${overview.scope} Verdicts are at the ${level}% level.`),
      element("p.labels", element("span.label", moment(search.finished_at)), labelList(labels)),
    ),
    element("p.actions", actionButton("button.primary", "Download the report", report), actions),
  );
}

function findings(result) {
  const { overview } = result;
  const list = (title, items) =>
    items.length &&
    element(
      "div",
      title && element("h3", title),
      element(
        "dl.findings",
        items.map(({ topic, text, is_warning }) =>
          element(is_warning ? "div.warning" : "div", element("dt", topic), element("dd", text)),
        ),
      ),
    );
  const under = (topic, texts) => texts.map((text) => ({ topic, text }));
  const several = overview.models.length > 1;
  return section(
    "Findings",
    overview.gate &&
      element("div.gate", element("h3", "Gate: ", tag(overview.gate)), tableFigure(result, "gate")),
    overview.models.map(({ name, findings }) =>
      list((several || overview.gate) && `Model: ${name}`, findings),
    ),
    list("Between models", under("Comparison", overview.comparisons)),
    list("About the data", under("Note", overview.notes)),
    element("details.guide", element("summary", "What the verdicts mean"), element("p", GUIDE)),
    several && tableFigure(result, "scorecard"),
  );
}

// Those of the named charts and tables that the result has, or nothing.
function exhibits(result, prefix, names, signal, selection) {
  const figures = names.split(" ").map((name) => {
    const [kind, key] = name.split(":");
    const own = prefix + key;
    if (kind === "table") return tableFigure(result, own);
    return result.charts.has(own) && chartFigure(result, own, signal, selection);
  });
  return figures.some(Boolean) && element("div.exhibits", figures);
}

function models(result, view) {
  const all = result.overview.models;
  const body = element("div");
  let leaving = new AbortController();

  function choose(index, steps) {
    leaving.abort();
    leaving = new AbortController();
    const signal = AbortSignal.any([view.signal, leaving.signal]);
    const model = { ...all[index], prefix: `model-${index}-` };
    const selection = new Selection(steps);
    selection.follow(signal, (steps) => view.remember({ model: index, steps: steps?.join("-") }));
    buttons.forEach((button, at) => (button.ariaPressed = String(at === index)));
    const sections = SECTIONS.map(([title, topic, names]) => {
      const shown = exhibits(result, model.prefix, names, signal, selection);
      const sentence = model.findings.find((finding) => finding.topic === topic)?.text;
      return shown && section(title, sentence && element("p.sentence", sentence), shown);
    });
    fill(body, explorer(result, model, selection, { ...view, signal }), sections);
  }

  const buttons = all.map(({ name }, index) =>
    element("button", { onclick: () => choose(index) }, name),
  );
  const index = Number(view.query.get("model"));
  const steps = view.query
    .get("steps")
    ?.match(/^(\d{1,9})-(\d{1,9})$/)
    ?.slice(1)
    .map(Number);
  choose(all[index] ? index : 0, steps);
  const switcher = element(
    "div.switcher",
    { role: "group", "aria-label": "Model" },
    element("b", "Model"),
    buttons,
  );
  return element("div", all.length > 1 && switcher, body);
}

function comparisons(result, signal) {
  const sentences = result.overview.comparisons;
  if (!sentences.length) return null;
  const each = sentences.map((sentence, index) => [
    element("p.sentence", sentence),
    exhibits(result, `comparison-${index}-`, COMPARISON, signal),
  ]);
  return section("Comparison of models", tableFigure(result, "comparisons"), each);
}

function provenance(result, tables) {
  const { id, path, overview } = result;
  const whole = () => download(`${path}/result`, `result-${id}.json`);
  const downloads = tables.map(({ key, title, model }) =>
    element(
      "li",
      csvButton(result, key, model && overview.models.length > 1 ? `${title} (${model})` : title),
    ),
  );
  return [
    section(
      "Downloads",
      element(
        "p",
        "Every table as CSV, in full and unrounded, or ",
        actionButton("button.link", "the result as JSON", whole),
        ".",
      ),
      element("ul.downloads", downloads),
    ),
    section(
      "Provenance",
      tableFigure(result, "provenance"),
      element(
        "details",
        element("summary", "Spec, with every default filled in"),
        element("pre", overview.spec),
      ),
    ),
  ];
}
