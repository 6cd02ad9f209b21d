import { $, events, showTrouble } from "./shared.js";
import { clearView, showView } from "./viewfinder.js";

const toggle = $("#toggle");
const words = $(".idle p");
const [startLabel, idleText] = [toggle.textContent, words.textContent];
let looking = null;

async function look() {
  const { signal } = (looking = new AbortController());
  let best = 0;
  showTrouble("");
  toggle.textContent = "Give the camera back";
  words.textContent = "Waiting for a picture…";
  try {
    for await (const event of events(toggle.dataset.url, { signal })) {
      if (event.event === "message") words.textContent = event.text;
      if (event.event !== "view") continue;
      await showView(event);
      best = Math.max(best, event.focus);
      $("#focus").textContent = event.focus?.toFixed(1) ?? "–";
      $("#best").textContent = best ? best.toFixed(1) : "–";
    }
  } catch (error) {
    if (!signal.aborted) showTrouble(error.message);
  }
  clearView();
  $("#focus").textContent = "–";
  [toggle.textContent, words.textContent, looking] = [startLabel, idleText, null];
}

toggle.addEventListener("click", () => (looking ? looking.abort() : look()));
document.addEventListener("visibilitychange", () => looking?.abort()); // nobody looks, and the door waits
