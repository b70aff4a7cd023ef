// Pages work without this. It refreshes them, and shows a form's result without leaving the form.
"use strict";

const contentOnly = { "X-Refresh": "1" };
let pointerIsDown = false;

// A page asks for refreshing by holding an element with data-refresh="SECONDS".
function refreshLater() {
  const asking = document.querySelector("[data-refresh]");
  if (asking) setTimeout(refresh, asking.dataset.refresh * 1000);
}

function isInUse(content) {
  const selected = !getSelection().isCollapsed && content.contains(getSelection().anchorNode);
  return pointerIsDown || selected || content.querySelector("select:focus, input:focus, details[open]");
}

async function refresh() {
  const content = document.getElementById("page-content");
  try {
    if (!document.hidden) {
      const response = await fetch(location.href, { headers: contentOnly });
      if (response.redirected || response.status === 404) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      const html = await response.text();
      if (!isInUse(content)) replaceKeepingPlace(content, html);
      content.classList.remove("cm-stale");
    }
  } catch {
    content.classList.add("cm-stale");
  }
  refreshLater();
}

function replaceKeepingPlace(content, html) {
  const controls = () => [...content.querySelectorAll("a, button, summary")];
  const scrollers = () => [...content.querySelectorAll(".cm-scroll, .cm-short, .cm-tall")];
  const purpose = (control) => [control.href ?? control.formAction, control.form?.action, control.name].join();
  const alike = (wanted) => controls().filter((control) => purpose(control) === wanted);
  const focused = controls().includes(document.activeElement) && purpose(document.activeElement);
  const place = alike(focused).indexOf(document.activeElement);
  const offsets = scrollers().map((one) => [one.scrollLeft, one.scrollTop]);
  content.innerHTML = html;
  scrollers().forEach((one, at) => offsets[at] && one.scrollTo(...offsets[at]));
  alike(focused)[place]?.focus({ preventScroll: true });
}

// A button with data-into="ID" sends its form in the background, so a chosen file stays chosen.
async function submitInto(form, button) {
  const target = document.getElementById(button.dataset.into);
  const body = new FormData(form, button);
  button.disabled = true;
  for (const outdated of document.querySelectorAll(".errornote, .errorlist")) outdated.remove();
  target.innerHTML = '<p class="cm-note cm-busy">Working…</p>';
  target.scrollIntoView({ block: "center", behavior: "smooth" });
  try {
    const response = await fetch(button.formAction, { method: "POST", body, headers: contentOnly });
    if (response.redirected) return location.assign(response.url);
    if (!response.ok) throw new Error(`${response.status} ${response.statusText}`);
    target.innerHTML = await response.text();
    target.scrollIntoView({ block: "start", behavior: "smooth" });
  } catch (error) {
    target.innerHTML = '<p class="cm-note cm-failed"></p>';
    const hasFile = [...body.values()].some((value) => value instanceof File && value.name);
    const advice = hasFile ? "If you have changed the file, choose it again." : "Try again when crawlmgr answers.";
    target.firstChild.textContent = `That did not work (${error.message}). ${advice}`;
  } finally {
    button.disabled = false;
  }
}

// A form with data-live="ID" shows its result whenever the typing pauses, with one request under way at a time.
const live = { timer: 0, isAsking: false, isOutdated: false };

function withoutFiles(form) {
  const body = new FormData(form);
  for (const input of form.querySelectorAll("input[type=file]")) body.delete(input.name);
  return body;
}

async function showLive(form) {
  live.isOutdated = live.isAsking;
  if (live.isAsking) return;
  const target = document.getElementById(form.dataset.live);
  live.isAsking = true;
  try {
    const response = await fetch(form.action, { method: "POST", body: withoutFiles(form), headers: contentOnly });
    if (response.redirected || !response.ok) throw new Error(response.statusText);
    target.innerHTML = await response.text();
    target.classList.remove("cm-stale");
  } catch {
    target.classList.add("cm-stale");
  }
  live.isAsking = false;
  if (live.isOutdated) showLive(form);
}

addEventListener("input", ({ target: { form } }) => {
  if (!form?.dataset.live) return;
  clearTimeout(live.timer);
  live.timer = setTimeout(showLive, 300, form);
});

addEventListener("submit", (event) => {
  if (!event.submitter?.dataset.into) return;
  event.preventDefault();
  submitInto(event.target, event.submitter);
});

addEventListener("input", (event) => {
  const tick = event.target.closest(".cm-ticked")?.querySelector("input");
  if (tick && tick !== event.target) tick.checked = true;
});

addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".cm-menu[open]")) {
    if (!menu.firstElementChild.contains(event.target)) menu.open = false;
  }
});

// Unfold would write the name of a chosen file into the nearest text field, which it takes for its own widget's.
addEventListener("change", (event) => event.target.matches(".cm-field > [type=file], .cm-file") && event.stopPropagation(), true);

addEventListener("pointerdown", () => (pointerIsDown = true));
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (pointerIsDown = false));

addEventListener("DOMContentLoaded", () => {
  const search = document.querySelector("[data-go-on]");
  if (search) location.replace(search.dataset.goOn);
  const waiting = document.querySelector("[data-show-live]");
  if (waiting) showLive(document.querySelector(`[data-live="${waiting.parentElement.id}"]`));
  refreshLater();
});
