// A sitting, from consent to the completion code. Its token is kept in the address, so a reload continues it.
import { api } from "../api.js";
import { ask, pause } from "./asking.js";
import { clear, prepare } from "./stage.js";

const API = "/api/v1/rating";
const PRELOADED = 3;
const PRACTICE = [
  { side: -1, hint: "The left image is far clearer." },
  { side: 1, hint: "The right image is clearer." },
  { side: 0, hint: "These two are the same." },
];
const page = document.querySelector("main").dataset;
const element = (id) => document.getElementById(id);

function open(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  element(id).querySelector("form button")?.focus({ preventScroll: true });
}

function submitted(id) {
  open(id);
  return new Promise((resolve) => {
    element(id).onsubmit = (event) => resolve(event.preventDefault());
  });
}

function startOver() {
  history.replaceState(null, "", location.pathname + location.search);
  return new Promise(() => location.reload());
}

/** Run the work, and let the rater retry it until it succeeds or the server refuses it. */
async function withRetry(work) {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      const refused = error.status < 500 && error.status !== 429;
      element("stopped").querySelector("p").textContent = error.message;
      await submitted("stopped");
      if (refused) await startOver();
    }
  }
}

async function load(path, headers) {
  const response = await fetch(API + path, { headers }).catch(() => null);
  if (!response?.ok) throw new Error("The images could not be loaded. Check your connection.");
  return prepare(await response.blob());
}

async function practise() {
  for (const [number, { side, hint }] of PRACTICE.entries()) {
    open("pairs");
    element("progress").textContent = `Practice ${number + 1} of ${PRACTICE.length}`;
    const loading = load(`/practice/${number}`);
    let given;
    while (!(given = await ask(loading)));
    const right = Math.sign(given.answer) === side;
    element("feedback").textContent = `${right ? "Yes." : "Look again."} ${hint}`;
    await pause(right ? 900 : 2500);
    element("feedback").textContent = "";
  }
  clear();
}

function raterName() {
  if (page.rater) return page.rater;
  const drawn = `visitor-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;
  try {
    return (localStorage.rater ??= drawn);
  } catch {
    return drawn; // the browser allows no storage
  }
}

async function rate(token) {
  const headers = { "X-Sitting": token };
  const loaded = new Map();
  let sitting = await api("GET", `${API}/sitting`, undefined, headers);
  while (sitting.waiting.length) {
    open("pairs");
    element("progress").textContent = `Pair ${sitting.total - sitting.waiting.length + 1} of ${sitting.total}`;
    for (const next of sitting.waiting.slice(0, PRELOADED).filter((next) => !loaded.has(next))) {
      loaded.set(next, load(`/sitting/pairs/${next}`, headers));
      loaded.get(next).catch(() => {}); // it is reported when its turn comes
    }
    const [number] = sitting.waiting;
    const given = await ask(loaded.get(number));
    clear();
    loaded.delete(number);
    const path = `${API}/sitting/pairs/${number}/${given ? "answer" : "defer"}`;
    sitting = await withRetry(() => api("POST", path, given ?? undefined, headers));
  }
  return sitting.code;
}

if (!location.hash) {
  await submitted("welcome");
  await withRetry(practise);
  await submitted("ready");
  const arrival = { link: page.link, rater: raterName(), assignment: page.session || null };
  const { token } = await withRetry(() => api("POST", `${API}/sitting`, arrival));
  history.replaceState(null, "", `#${token}`);
}
const code = await withRetry(() => rate(location.hash.slice(1)));
element("code").textContent = code;
if (element("prolific")) element("prolific").search = new URLSearchParams({ cc: code });
open("done");
