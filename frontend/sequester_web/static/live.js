// Refreshes each element that has `data-live` and an id from the page's own address.
import { localizeTimes } from "./times.js";

const FOCUSABLE = "a, button, summary, input, select, textarea, [tabindex]";
const live = () => [...document.querySelectorAll("[data-live][id]")];
const served = new Map(live().map((element) => [element.id, element.outerHTML]));

function inUse(element) {
  const typed = [...element.querySelectorAll("input, textarea")].some(
    (field) => (/checkbox|radio/.test(field.type) ? field.checked !== field.defaultChecked : field.value !== field.defaultValue),
  );
  return typed || element.querySelector(":is(input, select, textarea):focus, [aria-busy=true], .form-error");
}

function replace(old, fresh) {
  const pairs = (selector) => {
    const after = fresh.querySelectorAll(selector);
    return [...old.querySelectorAll(selector)].slice(0, after.length).map((before, at) => [before, after[at]]);
  };
  const scrolled = pairs(".scroll, pre").map(([before, after]) => [after, before.scrollLeft, before.scrollTop]);
  const focused = pairs(FOCUSABLE).find(([before]) => before === document.activeElement)?.[1];
  const sameControl = focused?.textContent === document.activeElement.textContent || focused?.matches(".scroll");
  for (const [before, after] of pairs("details")) after.open = before.open;
  localizeTimes(fresh);
  old.replaceWith(fresh);
  for (const [element, left, top] of scrolled) element.scrollTo(left, top);
  if (sameControl) focused.focus({ preventScroll: true });
}

export async function refresh() {
  const response = await fetch(location.href).catch(() => null);
  if (!response?.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const old of live()) {
    const fresh = page.getElementById(old.id);
    if (!fresh || fresh.outerHTML === served.get(old.id) || inUse(old)) continue;
    served.set(old.id, fresh.outerHTML);
    replace(old, fresh);
  }
}

export async function keepFresh() {
  while (live().length) {
    const seconds = Math.min(...live().map((element) => Number(element.dataset.live) || 3));
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    if (!document.hidden) await refresh().catch(() => {}); // a lost connection: the next turn tries again
  }
}
