// Shows one frame of a run at a time. The browser itself works out the difference, by blending.
import { api } from "./api.js";
import { showError } from "./forms.js";

const FRAME_MILLISECONDS = 100;
const LAYERS = {
  compare: ["input", "output"], input: ["input"], output: ["output"], difference: ["input", "output"], reference: ["reference"],
  result: ["input", "result"], truth: ["input", "truth"], errors: ["input", "errors"],
};
const OVERLAYS = ["result", "truth", "errors"];
const $ = (id) => document.getElementById(id);
const viewer = $("viewer");
const stage = viewer.querySelector(".stage");
const canvas = viewer.querySelector(".canvas");
const modes = [...viewer.querySelectorAll("[name=mode]")];
const listed = [...document.querySelectorAll("[data-frame]")];
let frame = null;
let place = 0; // in the list
let asked = 0;
let playing = null;

async function load(number, kind) {
  const image = Object.assign(new Image(), { src: `${viewer.dataset.frames}/${number}/${kind}` });
  await image.decode().catch(async () => {
    await api("GET", image.src); // which throws the server's reason
    throw new Error("The picture could not be loaded. Try again.");
  });
  return image;
}

/** Nothing changes until the frame's pictures are ready, so boxes never lie on another frame. */
async function show(number) {
  const turn = ++asked;
  try {
    const judge = viewer.dataset.judge && `?${new URLSearchParams({ judge: viewer.dataset.judge })}`;
    const next = await api("GET", `${viewer.dataset.frames}/${number}${judge}`);
    const possible = modes.filter((mode) => LAYERS[mode.value].every((kind) => next.pictures.includes(kind)));
    const mode = possible.find((each) => each.checked) ?? possible[0];
    const images = await Promise.all(LAYERS[mode.value].map((kind) => load(number, kind)));
    if (turn !== asked) return;
    frame = next;
    for (const each of modes) each.parentElement.hidden = !possible.includes(each);
    mode.checked = true;
    viewer.dataset.mode = mode.value;
    images.forEach((image, at) => Object.assign(image, { alt: `The ${LAYERS[mode.value][at]}`, draggable: false }));
    images[1]?.classList.add("over");
    viewer.querySelector(".pictures").replaceChildren(...images);
    showError(viewer, null);
    describe();
    draw();
  } catch (error) {
    play(false);
    showError(viewer, error.message);
  }
}

function describe() {
  const { mode } = viewer.dataset;
  const [first, last] = frame.sequence ?? [];
  $("name").textContent = frame.name;
  $("facts").textContent = `${frame.width}×${frame.height}${frame.sequence ? `, frame ${frame.number - first + 1} of ${last - first + 1}` : ""}`;
  $("wipe-control").hidden = mode !== "compare";
  $("amplify-control").hidden = mode !== "difference";
  $("opacity-control").hidden = !OVERLAYS.includes(mode);
  $("legend").hidden = !["result", "truth"].includes(mode);
  $("legend").replaceChildren(...frame.legend.map(legendLine));
  $("truth-control").hidden = !frame.truth?.length;
  $("detections-control").hidden = !frame.detections;
  $("sequence-control").hidden = first === last;
  Object.assign($("position"), { min: first ?? 0, max: last ?? 0, value: frame.number });
  stage.style.setProperty("--aspect", frame.width / frame.height);
  for (const button of listed) button.ariaCurrent = Number(button.dataset.frame) === frame.number ? "true" : null;
}

function legendLine({ label, colour }) {
  const line = Object.assign(document.createElement("li"), { textContent: label });
  line.style.setProperty("--colour", colour);
  return line;
}

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function outline({ label, score, xyxy: [x1, y1, x2, y2] }) {
  const across = (x) => `${(100 * x) / frame.width}%`;
  const down = (y) => `${(100 * y) / frame.height}%`;
  const truth = score === null;
  const size = { width: across(Math.max(x2 - x1, 1)), height: down(Math.max(y2 - y1, 1)) };
  const corner = { x: across(Math.max(x1, 0)), y: down(truth ? Math.min(y2, frame.height) : Math.max(y1, 0)), dx: 4, dy: truth ? -5 : 14 };
  const text = shape("text", corner, truth ? label : `${label} ${score.toFixed(2)}`);
  return shape("g", { class: truth ? "truth" : "found" }, shape("rect", { x: across(x1), y: down(y1), ...size }), text);
}

function draw() {
  const lowest = Number($("threshold").value) || -Infinity; // scores need not be probabilities
  const truth = ($("truth").checked && frame?.truth) || [];
  const found = (($("detections").checked && frame?.detections) || []).filter((box) => box.score >= lowest);
  $("boxes").replaceChildren(...[...found, ...truth].map(outline));
}

function adjust() {
  const across = (stage.scrollLeft + stage.clientWidth / 2) / stage.scrollWidth;
  const down = (stage.scrollTop + stage.clientHeight / 2) / stage.scrollHeight;
  viewer.style.setProperty("--wipe", `${$("wipe").value}%`);
  viewer.style.setProperty("--opacity", $("opacity").value);
  for (const name of ["zoom", "amplify"]) {
    viewer.style.setProperty(`--${name}`, $(name).value);
    $(name).nextElementSibling.value = `${$(name).value}×`;
  }
  $("threshold").nextElementSibling.value = Number($("threshold").value) ? `≥ ${$("threshold").value}` : "all";
  stage.scrollTo(across * stage.scrollWidth - stage.clientWidth / 2, down * stage.scrollHeight - stage.clientHeight / 2);
}

async function play(on) {
  const run = (playing = on ? {} : null);
  $("play").textContent = on ? "Pause" : "Play";
  while (playing && playing === run) {
    const [first, last] = frame.sequence;
    const pause = new Promise((resolve) => setTimeout(resolve, FRAME_MILLISECONDS));
    await Promise.all([show(frame.number === last ? first : frame.number + 1), pause]);
  }
}

function choose(at) {
  if (!listed[at]) return;
  place = at;
  play(false);
  show(listed[at].dataset.frame);
}

canvas.addEventListener("pointerdown", (event) => {
  const wiping = event.target.matches(".divider");
  canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = ({ clientX, movementX, movementY }) => {
    if (!wiping) return stage.scrollBy(-movementX, -movementY);
    const { left, width } = canvas.getBoundingClientRect();
    $("wipe").value = (100 * (clientX - left)) / width;
    adjust();
  };
});
canvas.addEventListener("lostpointercapture", () => (canvas.onpointermove = null));
for (const id of ["wipe", "zoom", "amplify", "opacity", "threshold"]) $(id).addEventListener("input", adjust);
for (const id of ["truth", "detections", "threshold"]) $(id).addEventListener("input", draw);
for (const mode of modes) mode.addEventListener("change", () => frame && show(frame.number));
listed.forEach((button, at) => button.addEventListener("click", () => choose(at)));
$("previous").addEventListener("click", () => choose(place - 1));
$("next").addEventListener("click", () => choose(place + 1));
$("play").addEventListener("click", () => play(!playing));
$("position").addEventListener("input", () => {
  play(false);
  show($("position").value);
});
adjust();
choose(0);
