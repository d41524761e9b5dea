// An explorer on the static site: the sliders choose among pictures drawn in advance.
for (const explorer of document.querySelectorAll(".posenc-explorer")) {
  const frames = JSON.parse(explorer.dataset.frames);
  const picture = explorer.querySelector("img");
  const sliders = [...explorer.querySelectorAll("input")];
  const chosen = () => frames[sliders.reduce((i, s) => i * (+s.max + 1) + +s.value, 0)];

  explorer.addEventListener("input", ({ target }) => {
    const text = JSON.parse(target.dataset.texts)[target.value];
    target.nextElementSibling.textContent = text;
    target.setAttribute("aria-valuetext", text);
    picture.src = chosen();
  });
  // Fetch the rest only once the reader shows interest, so that dragging is smooth from then on.
  const fetchAll = () =>
    frames.forEach((src) => Object.assign(new Image(), { fetchPriority: "low", src }));
  explorer.addEventListener("input", fetchAll, { once: true });
}
