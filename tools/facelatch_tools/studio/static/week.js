// Lets a week be edited by pointing. The server turns each gesture into hours, and draws them.

import { fields, post, root } from "./calls.js";

const HALF_HOURS = 48;

for (const editor of document.querySelectorAll(".hours")) {
  const input = editor.querySelector("input");
  const drawing = editor.querySelector(".drawing");
  const days = () => [...drawing.querySelectorAll("svg")];
  let first = null;

  async function redraw(change) {
    const reply = await post(`${root}/week`, fields({ hours: input.value, ...change }));
    drawing.classList.toggle("unclear", !reply.ok);
    if (!reply.ok) return;
    drawing.innerHTML = reply.html;
    if (change) input.value = reply.hours;
  }

  function cellAt({ clientX, clientY }) {
    const boxes = days().map((day) => day.getBoundingClientRect());
    const slot = Math.floor(((clientX - boxes[0].left) / boxes[0].width) * HALF_HOURS);
    const day = boxes.findLastIndex((box) => box.top <= clientY);
    return { day: Math.max(day, 0), slot: Math.min(Math.max(slot, 0), HALF_HOURS - 1) };
  }

  function area(event) {
    const last = cellAt(event);
    const ends = (key) => [Math.min(first[key], last[key]), Math.max(first[key], last[key])];
    return [...ends("day"), ...ends("slot")];
  }

  input.addEventListener("change", () => redraw());
  drawing.addEventListener("pointerdown", (event) => {
    if (event.button || !event.target.closest("svg")) return;
    first = { ...cellAt(event), span: event.target.dataset.span };
    drawing.setPointerCapture(event.pointerId);
  });
  drawing.addEventListener("pointermove", (event) => {
    if (!first) return;
    const [top, bottom, left, right] = area(event);
    for (const old of drawing.querySelectorAll(".sketch")) old.remove();
    const share = (slots) => `${(100 * slots) / HALF_HOURS}%`;
    for (const day of days().slice(top, bottom + 1)) {
      day.insertAdjacentHTML("beforeend", `<rect class="sketch" x="${share(left)}" width="${share(right + 1 - left)}" height="100%"/>`);
    }
  });
  drawing.addEventListener("pointerup", (event) => {
    if (!first) return;
    const [top, bottom, left, right] = area(event);
    const clicked = first.span && top === bottom && left === right;
    redraw(clicked ? { without: first.span } : { drawn: `${top} ${bottom} ${left * 30} ${right * 30 + 30}` });
    first = null;
  });
}
