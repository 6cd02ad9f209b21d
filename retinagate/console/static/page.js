// For every page: asking before a grave step, searching while typing, and keeping a part up to date.

import { $, afterTyping, confirmed, fragment, showTrouble, sleep } from "./shared.js";

const REFRESH = 1500; // ms

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.confirm) return;
  event.preventDefault();
  const button = $("button", form);
  if (await confirmed(form.dataset.confirm, form.dataset.detail, button.textContent, button.matches(".danger"))) {
    button.disabled = true;
    form.submit();
  }
});

for (const form of document.querySelectorAll("form[data-results]")) {
  const results = document.getElementById(form.dataset.results);
  const search = afterTyping(async (signal) => {
    const url = `?${new URLSearchParams(new FormData(form))}`;
    results.ariaBusy = "true";
    results.innerHTML = await fragment(url, { signal });
    results.ariaBusy = "false";
    history.replaceState(null, "", url);
  });
  form.addEventListener("input", search);
}

async function keepUpToDate(part) {
  const controls = () => [...part.querySelectorAll("a, button")];
  const identity = (control) => control.form?.action ?? control.href;
  for (let shown; ; ) {
    await sleep(REFRESH);
    if (document.hidden) continue;
    try {
      const html = await fragment(location.pathname, { signal: AbortSignal.timeout(10 * REFRESH) });
      showTrouble("");
      part.ariaBusy = "false";
      if (html === shown || $("dialog[open]") || part.matches(":active")) continue;
      const focused = controls().find((each) => each === document.activeElement);
      part.innerHTML = shown = html;
      if (focused) controls().find((each) => identity(each) === identity(focused))?.focus({ preventScroll: true });
    } catch (error) {
      showTrouble(`What you see may be out of date. ${error.name === "Error" ? error.message : ""}`);
      part.ariaBusy = "true";
    }
  }
}

document.querySelectorAll("[data-live]").forEach(keepUpToDate);
