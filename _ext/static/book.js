// The other language opens at the same section, or with the same search.
document.querySelector(".posenc-language").addEventListener("click", ({ currentTarget }) => {
  currentTarget.hash = location.hash;
  currentTarget.search = location.search;
});
