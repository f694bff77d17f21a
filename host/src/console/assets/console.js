// Keeps the page in step with the host, and posts its forms. The host renders all markup.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/** Between two fetches of the page, while changes keep coming. */
const PAUSE = 50;
/** How long a card that has just come under the pointer takes no click. */
const GUARD_TIME = 700;
const PROOF_HEADER = "x-pegboard-proof";
const RETRY = 1000;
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

/** @param {Element} scope */
function holdsDraft(scope) {
  const controls = [...scope.querySelectorAll("[method=post]:not([data-stays]) [name]")];
  return controls.filter(isControl).some((it) => (edited.get(it) ?? it.value) !== it.value);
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
  for (const child of [...shown.children].filter((it) => it.id && !keys.has(it.id))) {
    if (child instanceof HTMLDialogElement && holdsDraft(child)) wanted.push(child);
    else child.remove();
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

/** @type {WeakMap<Element, number>} */
const guardTimers = new WeakMap();

/**
 * A click that was meant for one call's Approve must not land on another's.
 * @param {() => void} change
 */
function guardingCards(change) {
  const cards = () => [...document.querySelectorAll("[data-guarded]")];
  const tops = new Map(cards().map((it) => [it, it.getBoundingClientRect().top]));
  change();
  for (const card of cards().filter((it) => tops.get(it) !== it.getBoundingClientRect().top)) {
    card.toggleAttribute("inert", true);
    clearTimeout(guardTimers.get(card));
    guardTimers.set(
      card,
      window.setTimeout(() => card.removeAttribute("inert"), GUARD_TIME),
    );
  }
}

const OFFLINE = "The host is not answering. This page carries on when it is back.";
const SIGNED_OUT =
  "You are signed out. Run `pegboard console`, and then this page carries on with your draft.";
const GONE = "This is no longer there. The page stays so that you can copy your draft.";

/** @param {string} text */
function showTrouble(text) {
  const banner = document.getElementById("trouble");
  if (banner && banner.textContent !== text) banner.textContent = text;
}

async function fetchPage() {
  const address = location.pathname + location.search;
  const response = await fetch(address);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const edition = fresh.documentElement.dataset.edition;
  // A proxy's error page has no edition.
  const keepsDraft = !response.ok && holdsDraft(document.body);
  showTrouble(!edition ? OFFLINE : !keepsDraft ? "" : response.status === 401 ? SIGNED_OUT : GONE);
  // Until someone signs in, there is nothing to follow.
  if (response.status === 401) events?.close();
  else if (edition && events?.readyState === EventSource.CLOSED) window.setTimeout(listen, RETRY);
  if (!edition || keepsDraft || address !== location.pathname + location.search) return;
  const isOutdated = edition !== document.documentElement.dataset.edition;
  if (isOutdated && !holdsDraft(document.body)) location.reload();
  localizeTimes(fresh);
  document.title = fresh.title;
  const focused = document.activeElement;
  guardingCards(() => followingEnds(() => morph(document.body, fresh.body)));
  if (focused && !focused.isConnected)
    document.getElementById("main")?.focus({ preventScroll: true });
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
    await fetchPage().catch(() => showTrouble(OFFLINE));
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
  events = new EventSource("/events");
  events.onmessage = ({ data }) => {
    if (data === "state" || document.querySelector("[data-follows-files]")) refresh();
  };
  // It reconnects by itself, except after an answer that is not a stream.
  events.onerror = refresh;
}

// Forms

/** @param {HTMLFormElement} form */
const controlsOf = (form) => [...form.elements].filter(isControl);

/** @param {Control} control */
function forget(control) {
  edited.delete(control);
  if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = false;
  else control.value = renderedValue(control);
}

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  const fields = new URLSearchParams();
  for (const control of controlsOf(form)) {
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

/** Any link can offer one, so it replaces the present one only if the host knows it. */
async function adoptProof() {
  const offered = localStorage.getItem("offered");
  if (!offered) return;
  const request = { method: "POST", headers: { [PROOF_HEADER]: offered } };
  const response = await fetch("/do/confirm", request).catch(() => undefined);
  if (response?.ok) localStorage.setItem("proof", offered);
  if (response) localStorage.removeItem("offered");
}

/**
 * @param {HTMLFormElement} form
 * @returns {Promise<{ ok: boolean, html: string | null, theirs?: Record<string, string> }>}
 */
async function send(form) {
  await adoptProof();
  const headers = { [PROOF_HEADER]: localStorage.getItem("proof") ?? "" };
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
  const sent = new Map(controlsOf(form).map((it) => [it, it.value]));
  const { ok, html, theirs = {} } = await send(form);
  form.ariaBusy = null;
  for (const control of controlsOf(form)) {
    if (Object.hasOwn(theirs, control.name)) edited.set(control, theirs[control.name]);
  }
  const outcome = form.querySelector(".outcome");
  const stays = !ok || "stays" in form.dataset;
  if (outcome) outcome.innerHTML = (stays && html) || "";
  if (html && !(outcome && stays)) toast(html);
  if (stays) outcome?.scrollIntoView({ block: "nearest" });
  else {
    // What was typed meanwhile stays.
    for (const [control, value] of sent) if (control.value === value) forget(control);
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

document.addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("button, a");
  if (!(button instanceof HTMLElement)) return;
  const dialog = document.getElementById(button.dataset.opens ?? "");
  if (dialog instanceof HTMLDialogElement) {
    event.preventDefault();
    dialog.showModal();
  }
  // Escape keeps a draft, and Cancel drops it.
  if ("closes" in button.dataset && button instanceof HTMLButtonElement && button.form) {
    controlsOf(button.form).forEach(forget);
    button.form.querySelector(".outcome")?.replaceChildren();
    button.closest("dialog")?.close();
    refresh();
  }
  const snippet = "copies" in button.dataset && button.previousElementSibling;
  if (snippet) {
    // Without HTTPS, a page on another machine has no clipboard, and gets only the selection.
    getSelection()?.selectAllChildren(snippet);
    navigator.clipboard?.writeText(snippet.textContent).then(() => toast("<p>Copied.</p>"));
  }
});

window.addEventListener("beforeunload", (event) => {
  if (holdsDraft(document.body)) event.preventDefault();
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
  localStorage.setItem("offered", proof[1]);
  history.replaceState(null, "", location.pathname);
}
adoptProof();
for (const dialog of document.querySelectorAll("dialog")) {
  const { then: destination, opened } = dialog.dataset;
  if (opened !== undefined) dialog.showModal();
  dialog.addEventListener("close", () => {
    if (!destination || holdsDraft(dialog)) return;
    history.replaceState(null, "", destination);
    refresh();
  });
}
localizeTimes(document);
for (const log of document.querySelectorAll("[data-follows-end]")) log.scrollTop = log.scrollHeight;
document.addEventListener("visibilitychange", listen);
window.addEventListener("storage", listen);
// Times such as "5 min ago" and the charts move on by themselves.
setInterval(() => document.hidden || refresh(), 30_000);
listen();
