// What the reader has picked in one model's result, as the address and the API write it.

export const SETTLE_MILLISECONDS = 120;

// Rows are picked by `steps` as [from, to], or else by the key of a `set`. Followers hear of a
// change when a drag pauses or ends.
export class Selection extends EventTarget {
  #timer;

  constructor(query = new URLSearchParams()) {
    super();
    this.#read(query);
  }

  #read(query) {
    const steps = query.get("steps")?.match(/^(\d{1,9})-(\d{1,9})$/);
    this.steps = steps?.slice(1).map(Number) ?? null;
    this.set = steps ? null : query.get("set");
    this.predictor = query.get("predictor");
    this.curve = query.get("curve");
  }

  get inAddress() {
    const { curve, predictor, steps, set } = this;
    return { curve, predictor, steps: steps?.join("-"), set };
  }

  get rowsQuery() {
    return { from: this.steps?.[0], to: this.steps?.[1], set: this.set };
  }

  restore(query) {
    this.#read(query);
    this.change({});
  }

  pickRows({ steps = null, set = null }) {
    this.change({ steps, set });
  }

  // Followers are told even if nothing differs, so that one whose request failed tries again.
  change(choices) {
    Object.assign(this, choices);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.dispatchEvent(new Event("change")), SETTLE_MILLISECONDS);
  }

  follow(signal, listener) {
    this.addEventListener("change", listener, { signal });
    listener();
  }
}
