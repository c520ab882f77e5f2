// Shows one pair, and times the answer.
import { clear, show } from "./stage.js";

const BLANK_MS = 250;
const buttons = [...document.querySelectorAll("#scale button")];

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Show the pair and return `{ answer, milliseconds }`, or null if the tab was hidden meanwhile. */
export async function ask(loading) {
  clear();
  const [pair] = await Promise.all([loading, pause(BLANK_MS)]);
  while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  const listening = new AbortController();
  const on = (target, type, listener) => target.addEventListener(type, listener, { signal: listening.signal });
  const given = await new Promise((resolve) => {
    on(document, "visibilitychange", () => resolve(null));
    show(pair).then((painted) => {
      if (listening.signal.aborted) return clear();
      const answer = (button, event) => {
        if (event.timeStamp >= painted) resolve({ answer: Number(button.value), milliseconds: Math.round(event.timeStamp - painted) });
      };
      for (const button of buttons) {
        button.disabled = false;
        on(button, "click", (event) => answer(button, event));
      }
      on(document, "keydown", (event) => {
        // By the key's place, since some layouts need Shift for a digit.
        const button = buttons[/^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] - 1];
        if (button && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) answer(button, event);
      });
    });
  });
  listening.abort();
  for (const button of buttons) button.disabled = true;
  return given;
}
