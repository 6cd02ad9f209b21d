// Leads through consent, the first eye and the other eye. The daemon guides and tests each eye.

import { $, afterTyping, confirmed, events, fragment, requireSmall, send, showTrouble } from "./shared.js";
import { clearView, showView } from "./viewfinder.js";

const form = $("#enrol");
const fields = form?.elements;
const replacing = fields?.eye.value !== "0";
let eyes = Number(form?.dataset.eyes);
let running = null;

function mark(list, current) {
  [...list.children].forEach((item, index) => (item.ariaCurrent = index === current ? "step" : null));
}

function goTo(step) {
  const isOther = eyes > 0 && !replacing;
  form.dataset.step = step;
  mark($(".steps"), { who: 0, done: $(".steps").children.length - 1 }[step] ?? (isOther ? 2 : 1));
  if (step === "done" && eyes < 2 && !replacing) $(".steps").children[2].hidden = true;
  if (step === "done") $("#enrolled").focus();
  if (step !== "ready") return;
  $("#prompt").textContent = isOther ? "Now the other eye" : "Seat them at the camera";
  $("#intro").textContent = isOther
    ? "With both eyes enrolled, either one opens the door."
    : "Start first, and then let them look in with one eye. Read out each instruction that appears here.";
  $("#start").focus();
}

function showProgress({ taken, of, text }) {
  const names = [...Array.from({ length: of }, (_, index) => `Capture ${index + 1}`), "Test"];
  $("#captures").replaceChildren(...names.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
  mark($("#captures"), taken);
  $("#prompt").textContent = text;
}

async function answer({ id, text }) {
  clearView();
  if (await confirmed("Is it the same person?", text, "Yes, it is theirs")) {
    await send(`${form.action}/agree`, { method: "POST", body: new URLSearchParams({ question: id }) });
  } else {
    running.abort();
  }
}

function finish(result) {
  const isSameEye = !replacing && result.eyes === eyes;
  const leftOut = result.left_out.map(({ label, reason }) => ` ${label} was left out: ${reason}`).join("");
  const saved = isSameEye
    ? "That was an eye that is enrolled already. Its new captures were saved."
    : `The eye is saved, with a quality of ${Math.max(...result.quality)} out of 100${result.tested ? ", and passed its test" : ""}.`;
  eyes = result.eyes;
  fields.person.value = result.id;
  $("#saved").textContent = saved + leftOut;
  $("#summary").textContent = `${saved}${leftOut} They have ${eyes > 1 ? "both eyes" : "one eye"} enrolled.`;
  $("#enrolled").textContent = `${result.name} is enrolled`;
  $("#page").href = result.url;
  $("#saved").hidden = $("#finish").hidden = false;
  $("#back").hidden = true;
  return replacing || eyes > 1 ? "done" : "ready";
}

async function enrol(pictures) {
  const { signal } = (running = new AbortController());
  const body = new FormData(form);
  let next = "ready";
  pictures.forEach((file) => body.append("pictures", file));
  showTrouble("");
  goTo("running");
  $("#prompt").textContent = pictures.length ? "Reading the pictures…" : "Waiting for the camera…";
  $("#message").textContent = $("#captures").textContent = "";
  $("#stop").focus();
  try {
    requireSmall(pictures, form);
    for await (const event of events(form.action, { body, signal })) {
      if (event.event === "view") await showView(event);
      if (event.event === "progress") showProgress(event);
      if (event.event === "message" && event.text !== $("#prompt").textContent) $("#message").textContent = event.text;
      if (event.event === "question") await answer(event);
      if (event.event === "done") next = finish(event);
    }
  } catch (error) {
    if (!signal.aborted) showTrouble(error.message);
  }
  running.abort();
  clearView();
  goTo(next);
}

if (form) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if ($("#name")) $("#whose").textContent = $("#name").value;
    goTo("ready");
  });
  $("#start").addEventListener("click", () => enrol([]));
  $("#choose").addEventListener("click", () => $("#pictures").click());
  $("#pictures").addEventListener("change", ({ target }) => {
    if (target.files.length) enrol([...target.files]);
    target.value = "";
  });
  $("#stop").addEventListener("click", () => running.abort());
  $("#back").addEventListener("click", () => goTo("who"));
  $("#finish").addEventListener("click", () => goTo("done"));
  $("#name")?.addEventListener("input", afterTyping(async (signal) => {
    const search = new URLSearchParams({ search: $("#name").value });
    $("#known").innerHTML = (await fragment(`${$("#known").dataset.url}?${search}`, { signal })).trim();
  }));
  goTo("who");
}
