// Guards for every form: against a second click, an expired login, a server that is down and the Back button.
"use strict";

const REPEAT_MS = 10000;
const lastSent = { content: "", at: 0 };
const TROUBLES = { login: "Your login had expired, so nothing was saved.", silence: "This may not have been saved." };

// What a field held at first goes along, as it tells the server which fields were changed.
const UNKEPT = "button, [type=hidden]:not([name^=initial-]), [type=file], [type=password], [data-secret]";
const typedInto = (form) => [...form.elements].filter((one) => one.name && !one.disabled && !one.matches(UNKEPT));

// A button with data-confirm="QUESTION" asks first. This listens before the others do.
addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  const content = `${submitter?.formAction} ${new URLSearchParams(new FormData(form, submitter))}`;
  const isRepeat = content === lastSent.content && Date.now() < lastSent.at + REPEAT_MS && !submitter?.dataset.into;
  const question = submitter?.dataset.confirm;
  if (isRepeat || (question && !confirm(question))) {
    event.stopImmediatePropagation();
    return event.preventDefault();
  }
  Object.assign(lastSent, { content, at: Date.now() });
  if (!isLoginPage()) keepDraft(form, submitter);
}, true);

addEventListener("pageshow", () => (lastSent.at = 0));

function isLoginPage() {
  return Boolean(document.getElementById("login-form"));
}

// What was sent is kept in the tab until the answer has come, as that may be the login or never come.
function keepDraft(form, button) {
  const fields = typedInto(form).map(({ name, value, checked }) => ({ name, value, checked }));
  // A preview, another tab or a list's download answers without a new page here.
  const mayStay = Boolean(button?.dataset.into || button?.formTarget || form.matches("#changelist-form"));
  const draft = { path: location.pathname, form: [...document.forms].indexOf(form), fields, mayStay };
  try {
    sessionStorage.draft = JSON.stringify(draft);
  } catch {
    sessionStorage.removeItem("draft"); // too large
  }
}

function isAnswerTo(draft) {
  const [{ type, redirectCount }] = performance.getEntriesByType("navigation");
  const cameFrom = new URL(document.referrer || "about:blank").pathname;
  return type !== "back_forward" && (redirectCount > 0 || cameFrom === draft.path);
}

function restoreDraft() {
  const draft = JSON.parse(sessionStorage.draft ?? "null");
  if (!draft) return;
  if (isLoginPage()) draft.trouble ??= "login";
  else if (!draft.mayStay && !isAnswerTo(draft)) draft.trouble ??= "silence";
  sessionStorage.draft = JSON.stringify(draft);
  const isThere = draft.path === location.pathname;
  if (isLoginPage() || (draft.trouble === "silence" && !isThere)) return;
  sessionStorage.removeItem("draft");
  const form = draft.trouble && isThere && document.forms[draft.form];
  if (!form) return;
  const before = new URLSearchParams(new FormData(form)).toString();
  for (const field of typedInto(form)) {
    const isBox = field.matches("[type=checkbox], [type=radio]"); // in a list, its row may have moved
    const at = draft.fields.findIndex(({ name, value }) => name === field.name && (!isBox || value === field.value));
    if (at < 0) continue;
    const [{ value, checked }] = draft.fields.splice(at, 1);
    Object.assign(field, isBox ? { checked } : { value });
  }
  if (before === new URLSearchParams(new FormData(form)).toString()) return;
  const note = Object.assign(document.createElement("p"), { className: "cm-note cm-parked cm-doubt" });
  note.textContent = `${TROUBLES[draft.trouble]} What you typed is back, but for secrets and files.`;
  form.before(note);
}

// An input with data-times="URL" is a cron expression, and shows its next times.
async function showTimes(input) {
  const ask = () => new URLSearchParams({ cron: input.value, time_zone: input.form.time_zone?.value ?? "" }).toString();
  const asked = ask();
  const response = await fetch(`${input.dataset.times}?${asked}`);
  if (!response.ok || response.redirected) return;
  const { text, is_error } = await response.json();
  if (asked !== ask()) return;
  input.times ??= input.closest(".cm-field, .grow").appendChild(document.createElement("small"));
  Object.assign(input.times, { textContent: text, className: is_error ? "cm-times cm-bad" : "cm-times" });
}

addEventListener("input", ({ target }) => {
  const cron = target.form?.querySelector("[data-times]");
  if (target === cron && cron.value && target.form.frequency) target.form.frequency.value = "cron";
  if (cron && (target === cron || target.name === "time_zone")) showTimes(cron);
});

// Typing an expression selects Cron, so any other frequency beside one was chosen on purpose.
addEventListener("formdata", ({ target, formData }) => {
  if (target.frequency && target.querySelector("[data-times]")) formData.set("frequency_is_chosen", "1");
});

// A button with data-add-row adds an empty copy of the row before it.
addEventListener("click", ({ target }) => {
  const last = target.closest("[data-add-row]")?.previousElementSibling;
  if (!last) return;
  const row = last.cloneNode(true);
  for (const field of row.querySelectorAll("input, select")) field.value = field.options?.[0].value ?? "";
  last.after(row);
  row.querySelector("input, select").focus();
});

addEventListener("DOMContentLoaded", () => {
  // The answer to a form becomes a plain page in the history, so that Back and reload send nothing again.
  const address = document.querySelector("[data-address]")?.dataset.address;
  history.replaceState(history.state, "", address ? address + location.hash : location.href);
  restoreDraft();
  const cron = document.querySelector("[data-times]");
  if (cron?.value) showTimes(cron);
});
