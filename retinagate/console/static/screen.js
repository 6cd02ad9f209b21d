// Shows what the door says. A decision stays long enough to be read, and then the door's state returns.

import { $, send, sleep } from "./shared.js";

const DECISION = 2500, RECONNECT = 1000, PATIENCE = 10000; // ms
const DOWN = { signal: "fault", message: "The door is not running." };
const LOOKS = { // a tone and an icon
  ready: ["calm", "eye"],
  hold_still: ["wait", "eye"],
  step_back: ["wait", "eye"],
  retry: ["wait", "alert"],
  granted: ["good", "check"],
  denied: ["bad", "cross"],
  lockdown: ["bad", "lock"],
  locked_out: ["bad", "clock"],
};

let state = DOWN, decision = null, timer;

function draw() {
  const { signal, message, hint } = decision ?? state;
  const [tone, icon] = LOOKS[signal] ?? ["bad", "alert"];
  const direction = /^move_(left|right|up|down)$/.test(hint) ? hint : "";
  Object.assign(document.body.dataset, { tone, hint: direction });
  $("use").href.baseVal = $("use").href.baseVal.replace(/#.*/, `#${direction ? "arrow" : icon}`);
  $("h1").textContent = message;
}

function take(notice) {
  if (!notice.outcome || notice.outcome === "fault") state = notice;
  if (notice.outcome || notice.hint) { // a hint is for the next person, who must not see this one's answer
    clearTimeout(timer);
    decision = notice.outcome ? notice : null;
    timer = setTimeout(() => ((decision = null), draw()), DECISION);
  }
  draw();
}

for (let seen = ""; ; ) {
  try {
    const response = await send(`${document.body.dataset.url}?seen=${seen}`, { signal: AbortSignal.timeout(PATIENCE) });
    const news = await response.json();
    seen = news.seen;
    news.notices.forEach(take);
  } catch {
    seen = "";
    take(DOWN);
    await sleep(RECONNECT);
  }
}
