// Sphinx ranks and quotes by single terms, which in Chinese are mere pairs of characters. Put titles
// with the whole query first, and quote the chapter's own text around it.
// In a folder, a page may not read the others, so results there go unquoted.
DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = location.protocol !== "file:";
let wholeQuery = "";
const runQuery = Search.query;
Search.query = (query) => {
  wholeQuery = query.trim().toLowerCase();
  runQuery(query);
};
Scorer.score = ([, title, , , score]) => score + 20 * title.toLowerCase().includes(wholeQuery);
Search.makeSearchSummary = (html, terms) => {
  const article = new DOMParser().parseFromString(html, "text/html").querySelector("article");
  article.querySelectorAll("h1, .posenc-launch, .headerlink, math").forEach((e) => e.remove());
  const text = article.textContent.replace(/\s+/g, " ");
  const places = [wholeQuery, ...terms].map((term) => text.toLowerCase().indexOf(term));
  const start = Math.max(0, (places.find((place) => place >= 0) ?? 0) - 30);
  const textContent = `${start ? "…" : ""}${text.slice(start, start + 130).trim()}…`;
  return Object.assign(document.createElement("p"), { className: "context", textContent });
};
