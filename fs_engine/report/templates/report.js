// Draws the report's charts from the top down, and links those of each model.
(async () => {
  const selection = document.getElementById("selection");
  const showSelection = (steps) => {
    selection.hidden = !steps;
    if (steps) selection.value = `Lit: the rows that entered at m = ${steps[0]} to ${steps[1]}`;
  };
  const groups = new Map();
  for (const element of document.querySelectorAll(".chart")) {
    const model = element.closest("[data-model]")?.dataset.model;
    if (!groups.has(model)) groups.set(model, new LinkedCharts(showSelection));
    try {
      await groups.get(model).add(element, JSON.parse(element.textContent));
    } catch (error) {
      element.textContent = `This chart could not be drawn: ${error.message}`;
      console.error(error);
    }
    // Lets the browser paint and scroll. Unlike a timer, a message is prompt in a background tab.
    await new Promise((resume) => {
      const channel = new MessageChannel();
      channel.port1.onmessage = resume;
      channel.port2.postMessage(null);
    });
  }
  document.body.dataset.drawn = "true";
})();
