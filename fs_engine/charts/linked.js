// The charts of one model. Steps selected on any curve light up, on all of them, the rows that
// entered the main search there. `onChange` is told the steps as [from, to], or null.
class LinkedCharts {
  lit = null;
  #views = [];
  #onChange;
  #selecting = false;

  constructor(onChange = () => {}) {
    this.#onChange = onChange;
  }

  // Draws a Vega-Lite specification in an element, and resolves to its Vega view.
  async add(element, spec) {
    // `ast` has expressions interpreted, so that a page can forbid eval.
    const { view } = await vegaEmbed(element, spec, {
      actions: false,
      ast: true,
      renderer: "svg",
      tooltip: { theme: "light" },
    });
    const has = (name) => (spec.params ?? []).some((param) => param.name === name);
    if (has("steps")) {
      view.addSignalListener("steps", (_, { m }) => {
        if (this.#selecting) return;
        const steps = m && [Math.round(Math.min(...m)), Math.round(Math.max(...m))];
        // Not while the view is in the middle of an update.
        view.runAfter(() => this.select(steps ?? null, view));
      });
    }
    if (has("lit")) {
      this.#views.push({ view, hasBrush: has("steps") });
      if (this.lit) await view.signal("lit", this.lit).runAsync();
    }
    return view;
  }

  // Lights a range of steps, or none for null. `source` is the view whose brush stays.
  async select(steps, source = null) {
    if (String(steps) === String(this.lit)) return;
    this.lit = steps;
    this.#onChange(steps);
    for (const { view, hasBrush } of this.#views) {
      const stale = hasBrush && view !== source && view.data("steps_store").length > 0;
      if (stale) {
        this.#selecting = true;
        await view.data("steps_store", []).runAsync();
        this.#selecting = false;
      }
      await view.signal("lit", this.lit).runAsync();
    }
  }

  // Releases the views, before their elements are removed from the page.
  close() {
    for (const { view } of this.#views.splice(0)) view.finalize();
  }
}
