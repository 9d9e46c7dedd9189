// Keeps the keyboard's place: the focus is never dropped, nor left under the selection bar.
"use strict";

const isShown = (node) => node?.isConnected && node.getClientRects().length > 0;
let outsideSelection = mainMap; // the last control that does not go when the selection does
let beforeEvent = null;

addEventListener("focusin", ({ target }) => {
  if (!target.closest("#listing, #selection-bar")) outsideSelection = target;
});

function noteFocus() {
  const node = document.activeElement;
  beforeEvent = node === document.body ? null : { node, byKeys: node.matches(":focus-visible") };
}

function keepFocus() {
  if (!beforeEvent) return;
  const { node, byKeys } = beforeEvent;
  const isGone = !isShown(node) && !isShown(document.activeElement.closest("main *"));
  if (isGone) [byId("listing"), outsideSelection, mainMap].find(isShown).focus({ preventScroll: !byKeys });
  const [focused, bar] = [document.activeElement, byId("selection-bar")];
  if (byKeys && !bar.hidden && focused.tabIndex >= 0 && !bar.contains(focused)) {
    const [box, cover] = [focused, bar].map((each) => each.getBoundingClientRect());
    if (box.bottom > cover.top && box.top < cover.bottom) focused.scrollIntoView({ block: "nearest" });
  }
}

// This script comes last, so that its handlers see what the others did.
for (const type of ["click", "keydown"]) {
  addEventListener(type, noteFocus, { capture: true });
  addEventListener(type, keepFocus);
}
addEventListener("focusin", ({ target }) => {
  if (!target.matches(":focus-visible")) return;
  noteFocus();
  keepFocus();
});
