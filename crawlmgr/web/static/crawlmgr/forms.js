// Guards for every form: against a second click, an expired login and the Back button.
"use strict";

const REPEAT_MS = 10000;
const lastSent = { content: "", at: 0 };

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
  if (!isLoginPage()) keepDraft(form);
}, true);

addEventListener("pageshow", () => (lastSent.at = 0));

function isLoginPage() {
  return Boolean(document.getElementById("login-form"));
}

// What was sent is kept in the tab for one page more, in case that is the login.
function keepDraft(form) {
  const fields = typedInto(form).map(({ name, value, checked }) => ({ name, value, checked }));
  const draft = { path: location.pathname, form: [...document.forms].indexOf(form), fields };
  try {
    sessionStorage.draft = JSON.stringify(draft);
  } catch {
    sessionStorage.removeItem("draft"); // too large
  }
}

function restoreDraft() {
  const draft = JSON.parse(sessionStorage.draft ?? "null");
  if (!draft) return;
  if (isLoginPage()) return (sessionStorage.draft = JSON.stringify({ ...draft, wasRefused: true }));
  sessionStorage.removeItem("draft");
  const form = draft.wasRefused && draft.path === location.pathname && document.forms[draft.form];
  if (!form || !typedInto(form).length) return;
  for (const field of typedInto(form)) {
    const at = draft.fields.findIndex(({ name }) => name === field.name);
    if (at < 0) continue;
    const [{ value, checked }] = draft.fields.splice(at, 1);
    Object.assign(field, field.matches("[type=checkbox], [type=radio]") ? { checked } : { value });
  }
  const note = Object.assign(document.createElement("p"), { className: "cm-note cm-parked cm-doubt" });
  note.textContent = "Your login had expired, so nothing was saved. What you typed is back, but for secrets and files.";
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
