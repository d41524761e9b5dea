// Where storage is blocked or full, the theme's script would stop, and the menus with it.
for (const name of ["localStorage", "sessionStorage"]) {
  try {
    window[name].setItem("posenc-probe", "1");
    window[name].removeItem("posenc-probe");
  } catch {
    const items = new Map();
    const getItem = (key) => items.get(key) ?? null;
    const setItem = (key, value) => items.set(key, String(value));
    const removeItem = (key) => items.delete(key);
    Object.defineProperty(window, name, { value: { getItem, setItem, removeItem } });
  }
}
