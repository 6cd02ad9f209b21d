// What the pages' scripts share. Text from the server is only ever set as text, or comes as its own HTML.

export const $ = (selector, within = document) => within.querySelector(selector);
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const UNREACHABLE = "The console cannot be reached. Check the network.";

export function showTrouble(text) {
  $("#trouble").hidden = !text;
  if ($("#trouble p").textContent !== text) $("#trouble p").textContent = text;
}

// Throws an error whose message is fit to show.
export async function send(url, options = {}) {
  const response = await fetch(url, { ...options, headers: { "X-Fragment": "1" } }).catch((error) => {
    throw options.signal?.aborted ? error : new Error(UNREACHABLE);
  });
  if (response.status === 401) location.reload(); // which leads to the sign-in page
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: `The console answered ${response.status}.` }));
  throw new Error(answer.error);
}

export const fragment = async (url, options) => (await send(url, options)).text();

// The events of a running call. The last is `done`; a failure is thrown.
export async function* events(url, options) {
  const response = await send(url, { ...options, method: "POST" });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) throw new Error(UNREACHABLE);
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (event.event === "failed") throw new Error(event.text);
      yield event;
      if (event.event === "done") return;
    }
  }
}

// Runs `work` once the typing pauses, and calls off a run that a newer one has overtaken.
export function afterTyping(work, onError = showTrouble) {
  let running;
  return async () => {
    running?.abort();
    const { signal } = (running = new AbortController());
    await sleep(150);
    try {
      if (signal.aborted) return;
      await work(signal);
      onError("");
    } catch (error) {
      if (!signal.aborted) onError(error.message);
    }
  };
}

export function confirmed(title, detail, label, isDangerous = false) {
  const dialog = $("#confirm");
  $("h2", dialog).textContent = title;
  $("p", dialog).textContent = detail;
  Object.assign($("[value=yes]", dialog), { textContent: label, className: isDangerous ? "danger" : "primary" });
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

export function requireSmall(files, form) {
  const limit = Number(form.dataset.maxBytes);
  if (files.reduce((sum, file) => sum + file.size + 2000, 0) > limit) { // 2000 bytes for each one's headers
    throw new Error(`An upload may have at most ${limit / 1e6} MB.`);
  }
}
