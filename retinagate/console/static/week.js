// The week as a grid of half hours. Only the text is saved: marking rewrites it, and typing redraws the grid.

import { $, afterTyping, send } from "./shared.js";

const DAY = 1440, CELL = 30, COLUMNS = DAY / CELL; // minutes
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0], Home: [0, -COLUMNS], End: [0, COLUMNS] };

const grid = $(".editor"), text = $("#schedule");
const given = JSON.parse($("[data-week]").dataset.week);
const names = given.map(([name]) => name);
const clock = (minute) => [Math.floor(minute / 60), minute % 60].map((part) => String(part).padStart(2, "0")).join(":");
const element = (role, properties) => Object.assign(document.createElement("div"), { role, ...properties });
const clamp = (value, count) => Math.max(0, Math.min(value, count - 1));

let minutes; // for each day and minute, 1 if it admits; so a time such as 08:15 survives marking elsewhere
let stroke = null;

const cells = names.map((name, day) => {
  const row = Array.from({ length: COLUMNS }, (_, column) =>
    element("gridcell", { tabIndex: -1, title: `${name} ${clock(column * CELL)}`, place: [day, column] }));
  const [line, holder] = [element("row"), element("none", { className: "cells" })];
  holder.append(...row);
  line.append(element("rowheader", { textContent: name }), holder);
  grid.append(line);
  return row;
});
cells[0][16].tabIndex = 0;

function take(days) {
  minutes = days.map(([, spans]) => spans.reduce((day, [start, end]) => day.fill(1, start, end), new Uint8Array(DAY)));
  draw();
}

function draw() {
  cells.forEach((row, day) => row.forEach((cell, column) => {
    const part = minutes[day].subarray(column * CELL, (column + 1) * CELL);
    cell.ariaSelected = String(part.every(Boolean));
    cell.classList.toggle("partly", part.includes(0) && part.includes(1));
  }));
}

function inWords() {
  const hours = minutes.map((day) => [...day.join("").matchAll(/1+/g)]
    .map((run) => `${clock(run.index)}-${clock(run.index + run[0].length)}`).join(", "));
  const rules = [];
  hours.forEach((spans, day) => {
    if (day % 7 && spans === hours[day - 1]) rules.at(-1).days[1] = names[day];
    else rules.push({ days: [names[day]], spans });
  });
  return rules.filter(({ spans }) => spans).map(({ days, spans }) => `${days.join("-").toLowerCase()} ${spans}`).join("; ");
}

function begin(cell, value = cell.ariaSelected !== "true") {
  stroke = { from: cell.place, value: Number(value), before: minutes };
}

// Marks or clears the rectangle from where the stroke began.
function extend(cell) {
  const [[top, bottom], [left, right]] = [0, 1].map((axis) => [stroke.from[axis], cell.place[axis]].sort((a, b) => a - b));
  minutes = stroke.before.map((day, index) =>
    index < top || index > bottom ? day : day.slice().fill(stroke.value, left * CELL, (right + 1) * CELL));
  draw();
  text.value = inWords();
  $(".problem").textContent = "";
}

function moveTo(cell) {
  $("[tabindex='0']", grid).tabIndex = -1;
  cell.tabIndex = 0;
  cell.focus();
}

grid.addEventListener("pointerdown", ({ target, button }) => {
  if (!target.place || button) return;
  begin(target);
  extend(target);
});
grid.addEventListener("pointermove", ({ clientX, clientY, buttons }) => {
  const cell = document.elementFromPoint(clientX, clientY);
  if (stroke && buttons && cell?.place) extend(cell);
});
for (const end of ["pointerup", "pointercancel"]) document.addEventListener(end, () => (stroke = null));

grid.addEventListener("keydown", (event) => {
  const cell = event.target, step = STEPS[event.key];
  if (!step && event.key !== " ") return;
  event.preventDefault();
  if (!step) {
    begin(cell);
    return extend(cell);
  }
  const next = cells[clamp(cell.place[0] + step[0], names.length)][clamp(cell.place[1] + step[1], COLUMNS)];
  if (!event.shiftKey) stroke = null;
  else if (!stroke) begin(cell, true);
  if (stroke) extend(next);
  moveTo(next);
});

text.addEventListener("input", afterTyping(async (signal) => {
  stroke = null;
  if (!text.value.trim()) return take(names.map((name) => [name, []]));
  take((await (await send(`/week?${new URLSearchParams({ schedule: text.value })}`, { signal })).json()).days);
}, (problem) => ($(".problem").textContent = problem)));

take(given);
