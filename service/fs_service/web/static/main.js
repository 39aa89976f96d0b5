// Shows the view that the address names, such as #/searches/ID?steps=190-200.
import { alertOf, element, fill, heading } from "./dom.js";
import { formView } from "./form.js";
import { askForKeyIfNeeded } from "./key.js";
import { listView } from "./list.js";
import { searchView } from "./search.js";
import { uploadView } from "./upload.js";

const VIEWS = [
  [/^\/?$/, uploadView],
  [/^\/datasets\/([\w-]+)$/, formView],
  [/^\/searches$/, listView],
  [/^\/searches\/([\w-]+)$/, searchView],
];
const main = document.querySelector("main");
let leaving = new AbortController();

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [path, search] = location.hash.slice(1).split("?");
  const query = new URLSearchParams(search);
  const show = (title, ...children) => {
    if (signal.aborted) return;
    document.title = `${title} · fwdsearch`;
    fill(main, children).querySelector("h1")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  // Puts choices in the address, so that a bookmark brings them back.
  const remember = (choices) => {
    if (signal.aborted) return;
    for (const [name, value] of Object.entries(choices)) {
      if (value) query.set(name, value);
      else query.delete(name);
    }
    history.replaceState(null, "", `#${path}${query.size ? "?" : ""}${query}`);
  };
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${path || "/"}` ? "page" : null;
  }
  fill(main, element("p.hint", { role: "status" }, "Loading…"));
  try {
    const [pattern, view] = VIEWS.find(([pattern]) => pattern.test(path)) ?? [];
    if (!view) throw new Error("There is no page at this address.");
    await view({ id: path.match(pattern)[1], query, signal, show, remember });
  } catch (error) {
    const back = element("p", element("a", { href: "#/searches" }, "See the searches"));
    show("Not shown", heading("This page cannot be shown"), alertOf(error.message), back);
  }
}

// Or a file dropped beside the target would replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
await askForKeyIfNeeded();
addEventListener("hashchange", route);
route();
