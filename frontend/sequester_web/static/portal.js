// Shows what a form's answer brought, and copies links and tokens.
import { refresh } from "./live.js";

document.addEventListener("api:done", ({ target: form, detail: answer }) => {
  const outcome = document.getElementById(form.dataset.reveal);
  if (!outcome) return;
  if (outcome.dataset.shows) {
    outcome.querySelector("input").value = answer[outcome.dataset.shows];
    outcome.querySelector("[data-copy]").textContent = "Copy";
    form.reset();
    refresh();
  }
  outcome.hidden = false;
  outcome.focus();
});

document.addEventListener("click", async ({ target: button }) => {
  if (!button.matches("[data-copy]")) return;
  const field = button.previousElementSibling;
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C"; // plain HTTP has no clipboard
  }
});
