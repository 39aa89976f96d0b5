// The key: asked for when the server needs one, and kept for the life of this tab.

const NAME = "fwdsearch key";
const [dialog, input, error, forget] = ["key-dialog", "key", "key-error", "forget-key"].map((id) =>
  document.getElementById(id),
);
let asking = null;

export const storedKey = () => sessionStorage.getItem(NAME);

export function askForKey(reason) {
  return (asking ??= new Promise((resolve) => {
    sessionStorage.removeItem(NAME);
    error.textContent = reason ?? "";
    dialog.showModal();
    dialog.onclose = () => {
      const key = input.value.trim();
      input.value = "";
      // Anything else could not travel in a header.
      if (!/^[!-~]+$/.test(key)) {
        error.textContent = key && "That is not a key: it has spaces or unusual characters.";
        return dialog.showModal();
      }
      sessionStorage.setItem(NAME, key);
      forget.hidden = false;
      asking = null;
      resolve();
    };
  }));
}

export async function askForKeyIfNeeded() {
  // If this fails, so will the first call, and that one says why.
  const access = await fetch("web/access")
    .then((answer) => answer.json())
    .catch(() => ({}));
  if (access.key_needed === false) sessionStorage.removeItem(NAME);
  forget.hidden = !storedKey();
  if (access.key_needed && !storedKey()) await askForKey();
}

forget.addEventListener("click", () => {
  sessionStorage.removeItem(NAME);
  location.reload();
});
