// Draws the live picture. It goes from memory to a canvas, so it has no address that a browser could cache.

import { $ } from "./shared.js";

function bitmap(dataUrl) {
  const bytes = Uint8Array.from(atob(dataUrl.slice(dataUrl.indexOf(",") + 1)), (each) => each.charCodeAt(0));
  return createImageBitmap(new Blob([bytes]));
}

const frame = $(".viewfinder");
const canvas = frame && $("canvas", frame);

export async function showView(view) {
  const wanted = [view.picture, $("[data-vessels]").checked && view.vessels].filter(Boolean);
  const layers = await Promise.all(wanted.map(bitmap));
  Object.assign(canvas, { width: layers[0].width, height: layers[0].height });
  const context = canvas.getContext("2d");
  for (const layer of layers) {
    context.drawImage(layer, 0, 0);
    context.globalAlpha = 0.6; // the retina shows through its vessels
    layer.close();
  }
  Object.assign(frame.dataset, { state: view.good ? "good" : "poor", hint: view.hint ?? "" });
  $(".advice", frame).textContent = view.good ? "A good picture" : view.advice;
  $("meter", frame).value = view.quality;
  $("output", frame).textContent = view.eye ? view.quality : "–";
}

export function clearView() {
  canvas.width = 0;
  Object.assign(frame.dataset, { state: "off", hint: "" });
  $("meter", frame).value = 0;
  $("output", frame).textContent = "–";
}
