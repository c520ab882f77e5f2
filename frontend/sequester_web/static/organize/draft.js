// Uploads files into the draft, and takes it through its check to a revision.
import { api } from "../api.js";
import { showError } from "../forms.js";
import { upload } from "../tus.js";
import { mayLeave } from "./changes.js";
import { tarOf } from "./tar.js";

const { challenge, revisions, busy } = document.getElementById("draft").dataset;
const [review, files, progress] = ["review", "files", "progress"].map((id) => document.getElementById(id));

function show(steps) {
  const line = ({ what, done, total, stuck }) => {
    const label = Object.assign(document.createElement("label"), { textContent: `${what}… ${stuck ?? ""}` });
    label.append(Object.assign(document.createElement("progress"), total ? { max: total, value: done } : {}));
    return label;
  };
  progress.replaceChildren(...steps.map(line));
}

async function settled() {
  for (let pause = 100; ; pause = Math.min(pause * 1.5, 2000)) {
    const draft = await api("GET", `${challenge}/draft`);
    show(draft.progress);
    if (!draft.progress.length) return draft;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/** Whether all went well. */
async function add(archive, into) {
  const step = { what: `Uploading ${into ?? "the files"}`, done: 0, total: archive.size };
  show([step]);
  const name = await upload(`${challenge}/uploads`, archive, {
    signal: new AbortController().signal,
    onProgress: (done) => show([Object.assign(step, { done })]),
    onTrouble: (stuck) => show([{ ...step, stuck }]),
  });
  const { blobs } = await api("POST", `${challenge}/blobs`, { upload: name });
  await api("POST", `${challenge}/draft/files`, { archive: blobs[0], into });
  return !(await settled()).refused;
}

async function addAll(input) {
  const chosen = [...input.files];
  const zips = input.webkitdirectory ? [] : chosen.filter((file) => /\.zip$/i.test(file.name));
  const rest = chosen.filter((file) => !zips.includes(file));
  const archives = [...zips.map((zip) => [zip, zip.name.slice(0, -4)]), ...(rest.length ? [[tarOf(rest)]] : [])];
  for (const [archive, into] of archives) if (!(await add(archive, into))) break;
  location.reload();
}

async function propose() {
  await api("POST", `${challenge}/draft/check`);
  if (!(await settled()).ready) return location.reload();
  const { id } = await api("POST", `${challenge}/draft/revision`);
  location.assign(`${revisions}/${id}`);
}

async function run(form, work) {
  if (!mayLeave(form)) return form.reset();
  showError(form, null);
  review.inert = files.inert = true;
  await work().catch((error) => {
    show([]);
    form.reset();
    showError(form, error.message);
    review.inert = files.inert = false;
  });
}

files.addEventListener("change", (event) => run(files, () => addAll(event.target)));
review.addEventListener("submit", (event) => {
  event.preventDefault();
  run(review, propose);
});
if (busy !== undefined) run(review, () => settled().then(() => mayLeave() && location.reload()));
