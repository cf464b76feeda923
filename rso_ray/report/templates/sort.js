for (const table of document.querySelectorAll("table.sortable")) {
  const heads = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator("en", { numeric: true });
  heads.forEach((head, column) => {
    const button = document.createElement("button");
    button.append(...head.childNodes);
    head.append(button);
    button.onclick = () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      const body = table.tBodies[0];
      const rows = [...body.rows].map((row) => [row.cells[column].dataset.key ?? row.cells[column].textContent, row]);
      // Empty cells go last in both directions.
      rows.sort(([a], [b]) => !a - !b || sign * (isNaN(a - b) ? collator.compare(a, b) : a - b));
      body.replaceChildren();
      for (const [, row] of rows) body.append(row);
    };
  });
}
