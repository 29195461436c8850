"use strict";

const SERVER_STOPPED_MESSAGE =
  "Evenhand has stopped. Start it again, and open the new address that it prints.";
const UNREADABLE_FILE_MESSAGE =
  "The file could not be opened. If it is a folder, choose a file inside it. " +
  `If not: ${SERVER_STOPPED_MESSAGE}`;
const POLL_INTERVAL_MS = 400;
const FOCUS_STORAGE_KEY = "focused-question";

const getElement = (id) => document.getElementById(id);
let isRequestPending = false;

// Without `fraction`, the bar is indeterminate.
function showProgress(text, fraction) {
  const label = getElement("progress-text");
  const bar = getElement("progress-bar");
  if (label.textContent !== text) label.textContent = text;
  if (fraction === undefined) bar.removeAttribute("value");
  else bar.value = fraction;
}

function showError(message) {
  const element = getElement("request-error");
  element.textContent = message;
  element.hidden = false;
  element.focus();
}

async function pollProgress(startTime) {
  getElement("progress-panel").hidden = false;
  getElement("elapsed-time").textContent = `${Math.round((Date.now() - startTime) / 1000)} s`;
  const { progressUrl } = document.body.dataset;
  const response = progressUrl && (await fetch(progressUrl).catch(() => null));
  if (response?.ok) showProgress(await response.text());
}

// Posts a form or a file, shows its progress, and navigates to the response's Location header.
function postRequest(url, body, headers = {}) {
  if (isRequestPending) return;
  isRequestPending = true;
  const isFile = body instanceof Blob;
  const request = new XMLHttpRequest();
  const pollTimer = setInterval(pollProgress, POLL_INTERVAL_MS, Date.now());
  getElement("request-error").hidden = true;
  showProgress("Working");
  if (isFile) {
    request.upload.onprogress = (event) =>
      showProgress("Copying the file", event.loaded / event.total);
    request.upload.onload = () => showProgress("Reading the file");
  }
  request.onloadend = () => {
    clearInterval(pollTimer);
    const nextUrl = request.getResponseHeader("Location");
    if (nextUrl) return location.assign(nextUrl);
    isRequestPending = false;
    getElement("progress-panel").hidden = true;
    showError(request.responseText || (isFile ? UNREADABLE_FILE_MESSAGE : SERVER_STOPPED_MESSAGE));
  };
  request.open("POST", url);
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  request.send(body);
}

function uploadFile(input, files) {
  const { uploadUrl, maxBytes, sizeLimitMessage } = input.dataset;
  if (files.length > 1) return showError("Choose one file at a time.");
  if (!files.length) return;
  if (files[0].size > Number(maxBytes)) return showError(sizeLimitMessage);
  const jobForm = getElement("job-form");
  const query = jobForm ? `?${serializeForm(jobForm)}` : "";
  postRequest(uploadUrl + query, files[0], { "X-File-Name": encodeURIComponent(files[0].name) });
}

function serializeForm(form, submitter) {
  return new URLSearchParams(new FormData(form, submitter));
}

function updateVisibility(form) {
  const formData = new FormData(form);
  for (const question of form.querySelectorAll("[data-condition]")) {
    question.hidden = !Object.entries(JSON.parse(question.dataset.condition)).every(
      ([name, values]) => values.includes(formData.get(name)),
    );
    // A hidden question's answer must not reveal the questions that depend on it.
    if (question.hidden) formData.delete(question.querySelector("[name]")?.name);
  }
}

// The first values of a chosen column show whether it is the right one.
function updateExamples(form) {
  const examplesById = JSON.parse(form.dataset.examples ?? "{}");
  for (const element of form.querySelectorAll(".examples")) {
    element.textContent = examplesById[element.previousElementSibling.value] ?? "";
  }
}

// Each tab has its own sessionStorage, so its unsent answers survive reload and Back.
function loadAnswers(form) {
  return JSON.parse(sessionStorage.getItem(form.dataset.storageKey)) ?? {};
}

// Each checkbox is saved apart, so that the columns of a second file keep their defaults.
function getAnswerKey(field) {
  return field.type === "checkbox" ? `${field.name}:${field.value}` : field.name;
}

function saveAnswer(form, field) {
  const values = new FormData(form).getAll(field.name);
  const answers = { ...loadAnswers(form), [getAnswerKey(field)]: values };
  sessionStorage.setItem(form.dataset.storageKey, JSON.stringify(answers));
}

function restoreAnswers(form) {
  const answers = loadAnswers(form);
  for (const field of form.querySelectorAll("input[name], select")) {
    const values = answers[getAnswerKey(field)];
    if (!values) continue;
    const previousState = [field.value, field.checked].join();
    if (field.type === "checkbox") field.checked = values.includes(field.value);
    else if (field.type === "radio") field.checked ||= values.includes(field.value);
    else if (!field.options || [...field.options].some(({ value }) => value === values[0])) {
      field.value = values[0];
    }
    // An answer in a collapsed section would otherwise apply unseen.
    if ([field.value, field.checked].join() !== previousState) openAncestors(field);
  }
}

function openAncestors(element) {
  const details = element.parentElement.closest("details");
  if (!details) return;
  details.open = true;
  openAncestors(details);
}

function handleInput(form, field) {
  if (!field.name) return;
  if (field.closest("[data-reloads-form]")) {
    sessionStorage.setItem(FOCUS_STORAGE_KEY, field.name);
    return getElement("reload-button").click();
  }
  saveAnswer(form, field);
  updateVisibility(form);
  updateExamples(form);
}

for (const form of document.forms) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const action = form.getAttribute("action");
    if (action) postRequest(action, serializeForm(form, event.submitter));
  });
}

const questionForm = document.querySelector("form[data-storage-key]");
if (questionForm) {
  const storedAnswers = serializeForm(questionForm).toString();
  restoreAnswers(questionForm);
  updateVisibility(questionForm);
  updateExamples(questionForm);
  questionForm.addEventListener("input", ({ target }) => handleInput(questionForm, target));
  // After a change, a link to a later step would show a result of the old answers.
  for (const link of document.querySelectorAll("[aria-current] ~ li a")) {
    link.addEventListener("click", (event) => {
      if (serializeForm(questionForm).toString() === storedAnswers) return;
      event.preventDefault();
      questionForm.requestSubmit();
    });
  }
  for (const row of questionForm.querySelectorAll(".preview tr:has(:checked)")) {
    row.closest(".preview").scrollTo(0, row.offsetTop - 2 * row.offsetHeight);
  }
  const focusedName = sessionStorage.getItem(FOCUS_STORAGE_KEY);
  sessionStorage.removeItem(FOCUS_STORAGE_KEY);
  if (focusedName && !getElement("error-summary")) {
    questionForm.querySelector(`[name=${focusedName}]:is(select, :checked)`)?.focus();
  }
}

// By default, a file dropped outside the input would replace the page.
addEventListener("dragover", (event) => {
  event.preventDefault();
  getElement("dropzone")?.classList.add("is-dragover");
});
addEventListener("dragleave", () => getElement("dropzone")?.classList.remove("is-dragover"));
addEventListener("drop", (event) => {
  event.preventDefault();
  getElement("dropzone")?.classList.remove("is-dragover");
  if (getElement("file-input")) uploadFile(getElement("file-input"), event.dataTransfer.files);
});
for (const input of document.querySelectorAll("[data-upload-url]")) {
  input.addEventListener("change", () => {
    uploadFile(input, [...input.files]);
    input.value = ""; // Otherwise choosing the same file again would fire no event.
  });
}

for (const button of document.querySelectorAll("[data-mark-remaining]")) {
  button.addEventListener("click", () => {
    const section = button.closest("section");
    for (const row of section.querySelectorAll(".radio-row:not(:has(:checked))")) {
      row.querySelector("[value=adverse]").click();
    }
  });
}

for (const button of document.querySelectorAll("[data-copy-target]")) {
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(getElement(button.dataset.copyTarget).textContent);
    button.textContent = "Copied";
  });
}

addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
