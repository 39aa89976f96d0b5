// Form fields, and the API's errors shown beside the field that they name.
import { alertOf, element } from "./dom.js";

let made = 0;

// `path` is the field's place in the spec, such as "gate.signs".
export function field(path, label, control, hint) {
  control.id = `field-${++made}`;
  return element(
    "div.field",
    { "data-field": path },
    element("label", { for: control.id }, label),
    control,
    hint && element("p.hint", hint),
  );
}

export const fieldset = (path, legend, ...children) =>
  element("fieldset.field", { "data-field": path }, element("legend", legend), children);

export const input = (attributes = {}) => element("input", { autocomplete: "off", ...attributes });
export const choice = (control, ...label) =>
  element("label.choice", control, element("span", label));

// A checkbox for each name. `only` hides those that cannot be chosen at present.
export function checkboxes(names) {
  const boxes = names.map((value) => input({ type: "checkbox", value }));
  return {
    node: element(
      "div.choices",
      boxes.map((box) => choice(box, box.value)),
    ),
    chosen: () => boxes.filter((box) => box.checked && !box.disabled).map((box) => box.value),
    only(isOffered) {
      for (const box of boxes) box.parentNode.hidden = box.disabled = !isOffered(box.value);
    },
  };
}

export function clearErrors(part) {
  for (const node of part.querySelectorAll(".field > .error")) node.remove();
  for (const node of part.querySelectorAll("[aria-invalid]")) {
    node.removeAttribute("aria-invalid");
    node.removeAttribute("aria-describedby");
  }
}

// At the most specific field that holds the error's, or else at the one whose path is "".
export function showError(form, { message, field: path }) {
  const holds = (own) => !own || `${path}.`.startsWith(`${own}.`);
  const [place] = [...form.querySelectorAll("[data-field]")]
    .filter((node) => holds(node.dataset.field))
    .sort((one, other) => other.dataset.field.length - one.dataset.field.length);
  const named = `The spec is not valid. ${path}: `;
  const isBeside = place.dataset.field && message.startsWith(named);
  const error = alertOf(
    isBeside ? message.slice(named.length).replace("Value error, ", "") : message,
  );
  error.id = `error-${++made}`;
  place.append(error);
  place.hidden = false;
  for (let node = place; node !== form; node = node.parentNode) {
    if (node.matches("details")) node.open = true;
  }
  const control = place.querySelector("input:enabled, select:enabled");
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-describedby", error.id);
  control?.focus({ preventScroll: true });
  error.scrollIntoView({ block: "center" });
}
