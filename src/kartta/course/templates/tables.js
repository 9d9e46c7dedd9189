// A table that does not fit its box says so, since many browsers hide their scroll bars.
"use strict";

const boxes = new ResizeObserver((entries) => {
  for (const { target: box } of entries) {
    const more = [];
    if (box.scrollWidth > box.clientWidth + 1) more.push("sideways for more columns →");
    if (box.scrollHeight > box.clientHeight + 1) more.push("down for more rows ↓");
    box.previousElementSibling.textContent = `Scroll ${more.join(" and ")}`;
    box.previousElementSibling.hidden = !more.length;
  }
});
document.querySelectorAll(".scroll").forEach((box) => boxes.observe(box));
