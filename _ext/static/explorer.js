// An explorer on the static site: the sliders choose among pictures drawn in advance.
for (const explorer of document.querySelectorAll(".posenc-explorer")) {
  const frames = JSON.parse(explorer.dataset.frames);
  const show = loadPatiently(explorer.querySelector("img"), frames);
  const sliders = [...explorer.querySelectorAll("input")];
  const text = (slider) => JSON.parse(slider.dataset.texts)[slider.value];

  const choose = () => {
    for (const slider of sliders) slider.setAttribute("aria-valuetext", text(slider));
    // The labels wait for their picture, so that the two never disagree.
    show(frames[sliders.reduce((i, s) => i * (+s.max + 1) + +s.value, 0)], () => {
      for (const slider of sliders) slider.nextElementSibling.textContent = text(slider);
    });
  };
  explorer.addEventListener("input", choose);

  // A finger moves a slider as it lands. If it goes on to scroll the page, undo that.
  for (const slider of sliders) {
    let before;
    slider.addEventListener("pointerdown", () => (before = slider.value));
    slider.addEventListener("pointercancel", () => {
      if (slider.value === before) return;
      slider.value = before;
      choose();
    });
  }
}
