// Past searches, newest first.
import { call } from "./api.js";
import {
  actionButton,
  alertOf,
  element,
  fill,
  heading,
  headings,
  labelList,
  moment,
  select,
  table,
  tag,
} from "./dom.js";
import { field, input } from "./fields.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const REFRESH_MILLISECONDS = 2_000;

export async function listView({ query, signal, show, remember }) {
  const status = select([["", "Any"], ...STATUSES.map((name) => [name, name])], {
    onchange: filter,
  });
  const label = input({ placeholder: "name: value", value: query.get("label") });
  const dataset = query.get("dataset");
  const list = element("div.searches");
  status.value = query.get("status") ?? "";
  let latest = 0;

  async function load(before = [], cursor = null) {
    const turn = ++latest;
    const filters = { status: status.value, label: label.value.trim().replace(/\s*:\s*/, ":") };
    remember(filters);
    if (filters.label && !filters.label.includes(":"))
      throw new Error("Write the label as name: value.");
    const page = await call("searches", {
      query: { ...filters, dataset_id: dataset, cursor },
      signal,
    });
    if (turn !== latest) return;
    const searches = [...before, ...page.items];
    const none =
      filters.status || filters.label ? "No search matches." : "There are no searches yet.";
    const older = () => load(searches, page.next_cursor);
    fill(
      list,
      searches.length
        ? table("Searches", headings("Submitted", "Status", "Labels"), searches.map(row))
        : element("p", none),
      page.next_cursor && element("p", actionButton("button", "Show older", older)),
    );
  }

  function row(search) {
    const state = element("span");
    const follow = ({ id, status, progress, finished_at }) => {
      fill(state, tag(status), status === "running" && ` ${Math.floor(100 * progress)}%`);
      if (finished_at) return;
      const again = () =>
        state.isConnected && call(`searches/${id}`, { signal }).then(follow, () => {});
      setTimeout(again, REFRESH_MILLISECONDS);
    };
    follow(search);
    return [
      element("a", { href: `#/searches/${search.id}` }, moment(search.created_at)),
      state,
      element(
        "div.labels",
        Object.keys(search.labels).length ? labelList(search.labels) : search.id,
      ),
    ];
  }

  function filter(event) {
    event?.preventDefault();
    return load().catch((error) => fill(list, alertOf(error.message)));
  }

  await filter();
  const filters = element(
    "form.inline",
    { onsubmit: filter },
    field("status", "Status", status),
    field("label", "Label", label),
    element("button", "Filter"),
  );
  show(
    "Searches",
    element("div.narrow", heading(dataset ? "Searches of this data" : "Searches"), filters, list),
  );
}
