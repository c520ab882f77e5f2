// Sends only the fields that were changed, so that a page left open cannot undo what was done elsewhere.
import { api } from "../api.js";
import { showError } from "../forms.js";

const number = (text) => (/^-?\d*\.?\d+(e-?\d+)?$/i.test(text) ? Number(text) : text); // "2h" and "8GB" stay text
const words = (text) => text.split(",").map((word) => word.trim()).filter(Boolean);
const READERS = {
  number,
  words,
  numbers: (text) => (text.includes(",") ? words(text).map(number) : number(text)),
  flag: (text) => text === "true",
  json: JSON.parse,
};

export function changed(form) {
  const differs = (field) =>
    field.options ? !field.selectedOptions[0]?.defaultSelected : field.value !== field.defaultValue;
  return [...form.querySelectorAll("input[name], select, textarea")].filter(differs);
}

function valueOf(field) {
  const text = field.value.trim();
  try {
    return text === "" ? null : (READERS[field.dataset.kind] ?? String)(text);
  } catch (error) {
    throw new Error(`${field.name}: ${error.message}`);
  }
}

/** False if the reader would rather keep what they typed in another form. */
export function mayLeave(own) {
  const others = [...document.querySelectorAll("form[data-at], #text form")].filter((form) => form !== own);
  return !others.some((form) => changed(form).length) || confirm("Another form has changes that are not saved. Lose them?");
}

async function send(form, submitter) {
  const removing = submitter?.name === "remove";
  if (!mayLeave(form) || (removing && !confirm("Remove this table from the draft?"))) return;
  const { named, ...values } = Object.fromEntries(changed(form).map((field) => [field.name, valueOf(field)]));
  // A phase has a field named `dataset`, which hides the form's own.
  const [call, place] = ["data-changes", "data-at"].map((name) => form.getAttribute(name));
  const at = place && [...JSON.parse(place), ...(named ? [named] : [])];
  await api(...call.split(" "), at ? { at, values: removing ? null : values, new: Boolean(named) } : values);
  history.replaceState({ open: named && `table:${at.join(".")}` }, "");
  location.reload();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-changes]")) return;
  event.preventDefault();
  showError(form, null);
  send(form, event.submitter).catch((error) => showError(form, error.message));
});

document.getElementById(history.state?.open)?.setAttribute("open", "");
