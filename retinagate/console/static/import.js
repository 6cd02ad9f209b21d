// Previews a list as soon as it is chosen, and sends it again with the preview's revision to import it.

import { $, fragment, requireSmall, showTrouble } from "./shared.js";

const form = $("#import");

async function load(button) {
  const body = new FormData(form, button), focused = document.activeElement;
  $("#result").textContent = "";
  showTrouble("");
  if (!$("#list").files.length) return;
  Object.assign($("#waiting"), { hidden: false, textContent: button ? "Importing…" : "Reading the list…" });
  $("#list").disabled = $("#dates").disabled = true; // so that the preview is always of the chosen file
  try {
    requireSmall([...$("#list").files], form);
    $("#result").innerHTML = await fragment(form.action, { method: "POST", body });
  } catch (error) {
    showTrouble(error.message);
  }
  $("#list").disabled = $("#dates").disabled = false;
  $("#waiting").hidden = true;
  (focused.isConnected ? focused : $("#result a") ?? $("#list")).focus();
}

form.addEventListener("change", () => load());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  load(event.submitter);
});
// Choosing the same file again, once it is mended, must count as a change.
$("#list").addEventListener("click", ({ target }) => (target.value = $("#result").textContent = ""));
