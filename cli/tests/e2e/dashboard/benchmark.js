// Runs in the page before its own scripts, and notes when things have been painted.

const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

/** The time on the wall clock by which `holds` is true on the screen. */
function when(holds) {
  return new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!holds()) return;
      observer.disconnect();
      painted().then(() => resolve(Date.now()));
    });
    observer.observe(document, { subtree: true, childList: true, characterData: true });
  });
}

window.benchmark = {
  firstRows: when(() => document.querySelector(".rows li")),
  wholeFleet: when(() => document.querySelector(".tally")?.textContent.endsWith("Rollouts")),
  keystrokes: [],
  /** The time between frames, for 600 frames of a row each. */
  async scroll() {
    const times = [];
    for (let last = await new Promise(requestAnimationFrame); times.length < 600; ) {
      scrollBy(0, 54);
      const next = await new Promise(requestAnimationFrame);
      times.push(next - last);
      last = next;
    }
    return times;
  },
};

let pressedAt = 0;
addEventListener("keydown", (event) => (pressedAt = event.timeStamp));
addEventListener("input", () => {
  const start = pressedAt;
  painted().then(() => benchmark.keystrokes.push(performance.now() - start));
});
