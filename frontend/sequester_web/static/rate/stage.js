// Draws the two halves of one image side by side, always at the same size, zoom and place.
const MOST_ZOOM = 16;
const ARROWS = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] };
const ZOOM_KEYS = { "+": 1, "=": 1, "-": -1 };
const stage = document.getElementById("stage");
const canvases = [...stage.children];
let image, zoom, centre;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const half = () => [image.width / 2, image.height];
const room = () => [canvases[0].clientWidth, canvases[0].clientHeight];
const scale = () => zoom * Math.min(...room().map((side, axis) => side / half()[axis]));

function draw() {
  const [width, height] = room().map((side) => Math.round(side * devicePixelRatio));
  for (const canvas of canvases) Object.assign(canvas, { width, height }); // which also clears it
  if (!image || !width || !height) return;
  centre = half().map((side, axis) => {
    const reach = Math.min(room()[axis] / scale(), side) / 2;
    return clamp(centre[axis], reach, side - reach);
  });
  const factor = scale() * devicePixelRatio;
  const target = [width / 2 - centre[0] * factor, height / 2 - centre[1] * factor, ...half().map((side) => side * factor)];
  canvases.forEach((canvas, side) => {
    const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
    context.drawImage(image.halves[side], ...target);
  });
}

/** `around` is the point that stays put, in pixels from a canvas's middle. */
function zoomBy(steps, around = [0, 0]) {
  if (!image) return;
  const before = scale();
  zoom = clamp(zoom * 1.5 ** steps, 1, MOST_ZOOM);
  moveBy(around.map((offset) => offset * (1 - scale() / before)));
}

function moveBy(pixels) {
  if (!image) return;
  centre = centre.map((at, axis) => at - pixels[axis] / scale());
  draw();
}

/** Decodes a pair and cuts it in two, so that showing it takes no longer than a frame. */
export async function prepare(file) {
  const whole = await createImageBitmap(file);
  const { width, height } = whole;
  const halves = await Promise.all([0, width / 2].map((left) => createImageBitmap(whole, left, 0, width / 2, height)));
  whole.close();
  return { width, height, halves };
}

/** Resolves with the time of the frame that follows the one in which both halves were drawn. */
export async function show(pair) {
  await new Promise(requestAnimationFrame);
  [image, zoom, centre] = [pair, 1, [0, 0]];
  draw();
  await new Promise(requestAnimationFrame);
  return performance.now();
}

export function clear() {
  image = null;
  draw();
}

new ResizeObserver(draw).observe(stage);
for (const canvas of canvases) {
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomBy(clamp(-event.deltaY / 100, -1, 1), [event.offsetX - room()[0] / 2, event.offsetY - room()[1] / 2]);
  });
  canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
  canvas.addEventListener("pointermove", (event) => event.buttons && moveBy([event.movementX, event.movementY]));
}
for (const button of document.querySelectorAll("[data-zoom]")) button.addEventListener("click", () => zoomBy(Number(button.dataset.zoom)));
document.addEventListener("keydown", (event) => {
  if (!image || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in ZOOM_KEYS) zoomBy(ZOOM_KEYS[event.key]);
  else if (event.key in ARROWS) moveBy(ARROWS[event.key]);
  else return;
  event.preventDefault();
});
