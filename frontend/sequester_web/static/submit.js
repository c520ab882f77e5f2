// The form that uploads a file if there is one, and then submits it.
import { api } from "./api.js";
import { showError, values } from "./forms.js";
import { upload } from "./tus.js";

const element = (id) => document.getElementById(id);
const form = element("submit");
const digests = new WeakMap(); // a refused name must not cost a second upload
let unanswered = null; // a submission that the server may have taken, and its key
let sending = null;

/** Splits at spaces, as a shell does, keeping what is quoted together. */
function words(command) {
  const piece = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)/g;
  const word = new RegExp(`(?:${piece.source})+`, "g");
  if (command.replace(word, "").trim()) throw new Error("The command has a quote that is never closed.");
  const unquoted = (_, single, double, escaped, plain) => single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped ?? plain;
  return command.match(word)?.map((each) => each.replace(piece, unquoted));
}

function size(bytes) {
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(2)} GB`;
}

function say(step) {
  if (element("step").textContent !== step) element("step").textContent = step;
}

async function send(file) {
  const bar = form.querySelector("progress");
  let first = null;
  const onProgress = (sent) => {
    first ??= { sent, time: performance.now() };
    const seconds = (performance.now() - first.time) / 1000;
    const rate = (sent - first.sent) / seconds;
    const pace = seconds > 2 && rate ? `, ${size(rate)}/s, ${Math.ceil((file.size - sent) / rate / 60)} min left` : "";
    say("Uploading.");
    bar.value = sent / file.size;
    element("pace").textContent = `${size(sent)} of ${size(file.size)}${pace}`;
  };
  const onTrouble = (message) => {
    first = null;
    say(`${message} The upload goes on by itself.`);
  };
  if (!file.size) throw new Error(`${file.name} is empty.`);
  say("Uploading.");
  element("pause").hidden = false;
  element("pause").focus();
  const name = await upload(`${form.dataset.challenge}/uploads`, file, { signal: sending.signal, onProgress, onTrouble });
  element("pause").hidden = true;
  element("pace").textContent = "";
  bar.removeAttribute("value");
  say("Checking the file. A large image can take a few minutes.");
  return name;
}

async function submit({ source, command, ...body }, file) {
  if (command) body.command = words(command);
  if (source === "archive" && !digests.has(file)) {
    digests.set(file, (await api("POST", `${form.dataset.challenge}/images`, { upload: await send(file) })).digest);
  }
  if (source === "archive") body.image = digests.get(file);
  const meaning = JSON.stringify([body, file?.name, file?.lastModified]);
  if (unanswered?.meaning !== meaning) unanswered = { meaning, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  if (source === "predictions") body.predictions = await send(file);
  return api("POST", `${form.dataset.phase}/submissions`, body, { "Idempotency-Key": unanswered.key });
}

async function onSubmit(event) {
  event.preventDefault();
  const fields = values(form);
  const button = form.querySelector("button.primary");
  sending = new AbortController();
  showError(form, null);
  element("fields").disabled = true;
  element("pause").hidden = true;
  element("sending").hidden = false;
  say("Submitting.");
  const submitted = await submit(fields, form.querySelector("[type=file]").files[0]).catch((error) => {
    if (!sending.signal.aborted) showError(form, error.message);
  });
  const paused = sending.signal.aborted;
  sending = null;
  element("fields").disabled = false;
  element("pause").hidden = true;
  element("sending").hidden = !paused;
  button.textContent = paused ? "Resume" : "Submit";
  if (paused) say("Paused. What has arrived is kept, even if you close this page and choose the file again.");
  if (!submitted) return button.focus();
  unanswered = null;
  location.assign(`/submissions/${submitted.id}`);
}

function showSource() {
  for (const part of form.querySelectorAll("[data-for]")) {
    part.hidden = part.disabled = !part.dataset.for.split(" ").includes(form.elements.source.value);
  }
}

function onDrop(event) {
  form.classList.remove("dragging");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  if (sending) return;
  if (event.dataTransfer.files.length > 1) return showError(form, "Drop one file. Put prediction files in a zip.");
  if (form.elements.source.value === "image") form.elements.source.value = "archive";
  form.querySelector("[type=file]").files = event.dataTransfer.files;
  showSource();
}

if (form) {
  form.addEventListener("submit", onSubmit);
  form.addEventListener("change", showSource);
  element("pause").addEventListener("click", () => sending.abort());
  // On the whole page, since a file dropped beside the form would replace it.
  document.addEventListener("drop", onDrop);
  document.addEventListener("dragleave", () => form.classList.remove("dragging"));
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.add("dragging");
  });
  addEventListener("beforeunload", (event) => sending && event.preventDefault());
  addEventListener("pageshow", showSource);
}
