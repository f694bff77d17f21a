// Keeps the page in step with the host, and posts its forms. The host renders all markup.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/** Between two fetches of the page, while changes keep coming. */
const PAUSE = 50;
/** How long buttons stay still after the list that holds them has shifted. */
const GUARD_TIME = 700;
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "medium" });

/**
 * The controls that the operator has changed, with the value that each began from.
 * @type {WeakMap<Element, string>}
 */
const edited = new WeakMap();

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @type {(target: unknown) => target is Control} */
const isControl = (target) =>
  target instanceof HTMLInputElement ||
  target instanceof HTMLTextAreaElement ||
  target instanceof HTMLSelectElement;

/** @param {Control} control */
function renderedValue(control) {
  if (!(control instanceof HTMLSelectElement)) return control.defaultValue;
  return ([...control.options].find((it) => it.defaultSelected) ?? control.options[0])?.value ?? "";
}

// Following the host

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element && node.getAttribute("id")) || "";

/**
 * Makes `shown` like `fresh`, and keeps what the operator is typing, has opened or has focused.
 * @param {Node} shown
 * @param {Node} fresh
 */
function morph(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  const isKept = shown.hasAttribute("data-keep") && fresh.hasAttribute("data-keep");
  if (isKept || edited.has(shown) || shown.isEqualNode(fresh)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (["open", "inert", "aria-busy"].includes(name) || value === shown.getAttribute(name))
      continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh);
  if (isControl(shown)) shown.value = renderedValue(shown);
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function morphChildren(shown, fresh) {
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(keyOf));
  const gone = [...shown.childNodes].filter((it) => keyOf(it) && !keys.has(keyOf(it)));
  for (const node of gone) node.remove();
  if (gone.length > 0 && shown.hasAttribute("data-guarded")) {
    // Another call's Approve may now be under the pointer.
    shown.toggleAttribute("inert", true);
    setTimeout(() => shown.removeAttribute("inert"), GUARD_TIME);
  }
  const keyed = new Map([...shown.children].map((it) => [keyOf(it), it]));
  let next = shown.firstChild;
  for (const node of wanted) {
    const key = keyOf(node);
    // Moving a node would take its focus, so what stands before it goes instead.
    while (key && keyed.has(key) && next && !keyOf(next)) next = removed(next);
    const match = key ? keyed.get(key) : next && !keyOf(next) && next;
    if (!match || match.nodeName !== node.nodeName) {
      shown.insertBefore(node, next);
      continue;
    }
    if (match === next) next = next.nextSibling;
    else shown.insertBefore(match, next);
    morph(match, node);
  }
  while (next) next = removed(next);
}

/**
 * Gives the node after it.
 * @param {ChildNode} node
 */
function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

/** @param {Document} page */
function localizeTimes(page) {
  for (const time of page.querySelectorAll("time")) {
    time.title = clock.format(new Date(time.dateTime));
    if (time.classList.contains("clock")) time.textContent = time.title;
  }
}

/**
 * A log that is scrolled to its end stays there.
 * @param {() => void} change
 */
function followingEnds(change) {
  const logs = () => [...document.querySelectorAll("[data-follows-end]")];
  const left = logs().filter((it) => it.scrollHeight - it.scrollTop - it.clientHeight > 8);
  change();
  for (const log of logs()) if (!left.includes(log)) log.scrollTop = log.scrollHeight;
}

const hasDraft = () =>
  [...document.querySelectorAll("[method=post] *")].some((it) => edited.has(it));

/** @param {boolean} isOffline */
const showOffline = (isOffline) =>
  document.getElementById("offline")?.toggleAttribute("hidden", !isOffline);

async function fetchPage() {
  const address = location.pathname + location.search;
  const response = await fetch(address);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const edition = fresh.documentElement.dataset.edition;
  // A proxy's error page has no edition.
  showOffline(!edition);
  if (!edition || address !== location.pathname + location.search) return;
  // Neither a deleted task nor an ended sign-in may take away what is being typed.
  if (!response.ok && hasDraft()) return;
  if (edition !== document.documentElement.dataset.edition && !hasDraft()) location.reload();
  localizeTimes(fresh);
  document.title = fresh.title;
  followingEnds(() => morph(document.body, fresh.body));
}

let isStale = false;
let isFetching = false;

async function refresh() {
  isStale = true;
  if (isFetching) return;
  isFetching = true;
  while (isStale) {
    isStale = false;
    const began = performance.now();
    await fetchPage().catch(() => showOffline(true));
    // A slow page is fetched less often.
    await sleep(Math.max(PAUSE, performance.now() - began));
  }
  isFetching = false;
}

/** @type {EventSource | undefined} */
let events;

/** A browser has six connections for a host, so a hidden tab gives up its own. */
function listen() {
  events?.close();
  if (document.hidden) return;
  const source = new EventSource("/events");
  events = source;
  source.onmessage = ({ data }) => {
    if (data === "state" || document.querySelector("[data-follows-files]")) refresh();
  };
  source.onerror = () => {
    refresh();
    // It reconnects by itself, except after an answer that is not a stream.
    if (source.readyState === EventSource.CLOSED)
      setTimeout(() => events === source && listen(), 2000);
  };
}

// Forms

/** @param {HTMLFormElement} form */
function forget(form) {
  form.reset();
  for (const control of form.elements) edited.delete(control);
}

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  const fields = new URLSearchParams();
  for (const control of [...form.elements].filter(isControl)) {
    const was = edited.get(control);
    if (control instanceof HTMLInputElement && control.type === "checkbox" && !control.checked)
      continue;
    if ("changesOnly" in form.dataset && control.type !== "hidden") {
      if (was === undefined || was === control.value) continue;
      fields.append(`was.${control.name}`, was);
    }
    fields.append(control.name, control.value);
  }
  return fields;
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const given = [...fieldsOf(form)].filter(([, value]) => value);
  const query = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
  history.replaceState(null, "", form.action + query);
  refresh();
}

/** @type {number | undefined} */
let toastTimer;

/** @param {string} html */
function toast(html) {
  const place = document.getElementById("toast");
  if (place) place.innerHTML = html;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => place?.replaceChildren(), 8000);
}

/**
 * @param {HTMLFormElement} form
 * @returns {Promise<{ ok: boolean, html: string | null, theirs?: Record<string, string> }>}
 */
async function send(form) {
  const headers = { "x-pegboard-proof": localStorage.getItem("proof") ?? "" };
  try {
    const response = await fetch(form.action, { method: "POST", headers, body: fieldsOf(form) });
    return { ok: response.ok, ...(await response.json()) };
  } catch {
    const why =
      "The host did not answer. When it is back, see whether this took effect before you repeat it.";
    return { ok: false, html: `<p class="problem">${why}</p>` };
  }
}

/** @param {HTMLFormElement} form */
async function post(form) {
  const { confirm: question, then: destination } = form.dataset;
  if (form.ariaBusy || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  const { ok, html, theirs = {} } = await send(form);
  form.ariaBusy = null;
  for (const control of [...form.elements].filter(isControl)) {
    if (Object.hasOwn(theirs, control.name)) edited.set(control, theirs[control.name]);
  }
  const outcome = form.querySelector(".outcome");
  const stays = !ok || "stays" in form.dataset;
  if (outcome) outcome.innerHTML = (stays && html) || "";
  if (html && !(outcome && stays)) toast(html);
  if (stays) outcome?.scrollIntoView({ block: "nearest" });
  else {
    forget(form);
    form.closest("dialog")?.close();
  }
  if (ok && destination) location.assign(destination);
  else refresh();
}

document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement)) return;
  event.preventDefault();
  (event.target.method === "post" ? post : filter)(event.target);
});

document.addEventListener("input", ({ target }) => {
  if (!isControl(target)) return;
  if (!edited.has(target)) edited.set(target, renderedValue(target));
  if (target.form?.method === "get") filter(target.form);
});

document.addEventListener("click", async ({ target }) => {
  const button = target instanceof Element && target.closest("button");
  if (!button) return;
  const dialog = document.getElementById(button.dataset.opens ?? "");
  if (dialog instanceof HTMLDialogElement) dialog.showModal();
  // Escape keeps a draft, and Cancel drops it.
  if ("closes" in button.dataset && button.form) {
    forget(button.form);
    button.form.querySelector(".outcome")?.replaceChildren();
    button.closest("dialog")?.close();
    refresh();
  }
  if ("copies" in button.dataset) {
    await navigator.clipboard.writeText(button.previousElementSibling?.textContent ?? "");
    toast("<p>Copied.</p>");
  }
});

document.addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey;
  if (isControl(event.target)) {
    if (event.key === "Enter" && hasModifier) event.target.form?.requestSubmit();
    return;
  }
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (hasModifier || event.altKey || document.querySelector("dialog[open]")) return;
  if (target instanceof HTMLElement) {
    event.preventDefault();
    target.focus();
    target.click();
  }
});

// Starting

const proof = /^#proof=(\w+)$/.exec(location.hash);
if (proof) {
  localStorage.setItem("proof", proof[1]);
  history.replaceState(null, "", location.pathname);
}
for (const dialog of document.querySelectorAll("dialog")) {
  const { then: destination, opened } = dialog.dataset;
  if (opened !== undefined) dialog.showModal();
  if (destination) dialog.addEventListener("close", () => location.assign(destination));
}
localizeTimes(document);
for (const log of document.querySelectorAll("[data-follows-end]")) log.scrollTop = log.scrollHeight;
document.addEventListener("visibilitychange", listen);
// Times such as "5 min ago" and the charts move on by themselves.
setInterval(() => document.hidden || refresh(), 30_000);
listen();
