// A click on a header sorts its table up, then down, then back to the order it came in.
for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0];
  const original = [...body.rows];
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const order = { ascending: "descending", descending: null, none: "ascending" }[header.getAttribute("aria-sort") ?? "none"];
    headers.forEach(other => other.removeAttribute("aria-sort"));
    table.classList.toggle("sorted", order !== null);
    if (order) header.setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;
    const compare = (first, second) => {
      const [a, b] = [first.cells[column], second.cells[column]];
      const [known, otherKnown] = ["value" in a.dataset, "value" in b.dataset];
      if (known !== otherKnown) return known ? -1 : 1;
      return sign * (known ? Math.sign(a.dataset.value - b.dataset.value)
                           : a.textContent.localeCompare(b.textContent, "en", { numeric: true }));
    };
    body.append(...(order ? [...original].sort(compare) : original));
  }));
}
