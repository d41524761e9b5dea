// Repairs to the theme's controls.
document.addEventListener("click", ({ target, detail }) => {
  // A link within the page would leave the drawer open over its section.
  target.closest("dialog a[href^='#']")?.closest("dialog").close();
  // The copy and colour buttons drop the focus when pressed. A key's click has no detail.
  if (!detail && document.activeElement === document.body) target.closest("button")?.focus();
});
