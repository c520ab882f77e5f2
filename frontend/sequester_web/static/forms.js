// Sends each <form data-api="METHOD /path"> to the API as JSON. docs/pages.md lists the attributes.
import { api } from "./api.js";
import { refresh } from "./live.js";

function valueOf(field) {
  if (field.type === "checkbox" && !field.name.endsWith("[]")) return field.checked;
  if (field.value === "" && !field.required) return undefined;
  if ("json" in field.dataset) return JSON.parse(field.value);
  return field.type === "number" ? Number(field.value) : field.value;
}

/** The form's fields by name. `a[]` makes a list. */
export function values(form, submitter) {
  const body = {};
  for (const field of form.elements) {
    const idle = field.matches(":disabled, fieldset, [type=file]") || (field.matches("button") && field !== submitter);
    if (!field.name || idle) continue;
    const key = field.name.replace(/\[\]$/, "");
    const list = field.name.endsWith("[]") ? (body[key] ??= []) : null;
    const chosen = field.checked || !(field.type === "radio" || (list && field.type === "checkbox"));
    const value = chosen ? valueOf(field) : undefined;
    if (value === undefined) continue;
    if (list) list.push(value);
    else body[key] = value;
  }
  return body;
}

/** Shows a message at the end of the form, or clears it. */
export function showError(form, message) {
  form.querySelector(".form-error")?.remove();
  if (!message) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice bad form-error", textContent: message });
  notice.setAttribute("role", "alert");
  form.append(notice);
}

function showOutcome(form, answer) {
  const outcome = form.querySelector(".outcome");
  for (const element of outcome.querySelectorAll("[data-shows]")) {
    element[element.matches("input") ? "value" : "textContent"] = answer[element.dataset.shows].toLocaleString();
  }
  outcome.hidden = false;
  outcome.focus();
  refresh();
}

async function send(form, submitter) {
  const { api: call, then = "reload", confirm: question } = { ...form.dataset, ...submitter?.dataset };
  if (question && !confirm(question)) return;
  const [method, path] = call.split(" ");
  const body = values(form, submitter);
  const bodiless = method === "GET" || (method === "DELETE" && !Object.keys(body).length);
  const answer = await api(method, path, bodiless ? undefined : body);
  if (then === "reload") location.reload();
  else if (then === "show") showOutcome(form, answer);
  else location.assign(then.replace(/\{(\w+)\}/g, (_, key) => encodeURIComponent(answer[key])));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.api || event.defaultPrevented) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  showError(form, null);
  await send(form, event.submitter).catch((error) => showError(form, error.message));
  form.ariaBusy = null;
});
