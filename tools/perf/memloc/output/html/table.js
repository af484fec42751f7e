// SPDX-License-Identifier: GPL-2.0
// A view's rows as a table that sorts and searches. A click on a row shows all of it.

const FIRST_ROWS = 12;
const MAX_LINKS = 6;

// By table, so that they outlast a change of selection.
const tableSettings = {};

function valueAt(row, path) {
    return path.split(".").reduce((value, key) => value?.[key], row) ?? null;
}

function typeAt(table, path) {
    return table.types[path.split(".").pop()];
}

function formatValue(table, path, value) {
    if (value === null)
        return "unknown";
    if (Array.isArray(value))
        return value.map(item => formatValue(table, path, item)).join(", ");
    if (typeof value === "boolean")
        return value ? "yes" : "no";
    if (typeAt(table, path) === "bytes")
        return bytes(value);
    if (typeAt(table, path) === "seconds")
        return time(value);
    if (typeAt(table, path) === "percent")
        return percent(value);
    // These name something. With commas, they could not be searched for or pasted.
    if (typeof value === "string" || /^([pt]ids?|ino|generation|set)$/.test(path))
        return visible(String(value));
    return count(value);
}

function isHex(value) {
    return typeof value === "string" && /^0x[0-9a-f]+$/.test(value);
}

function isNumeric(table, column, rows) {
    const values = rows.map(row => valueAt(row, column.path)).filter(value => value !== null);

    return values.length > 0 && values.every(value => typeof value === "number" || isHex(value));
}

function cell(table, column, row, numeric) {
    const value = valueAt(row, column.path);
    const td = el(numeric ? "td.number" : "td");

    if (column.path === "object" && "object_id" in row)
        td.append(objectLink(row));
    else if (column.path === "object_names")
        td.append(...row.objects.slice(0, MAX_LINKS)
            .flatMap((object, i) => [i ? ", " : "", objectLink(object)]),
            row.objects.length > MAX_LINKS ? ", \u2026" : "");
    else if (column.path === "data" && value !== null && row.object_id !== null)
        td.append(objectLink(row, visible(value)));
    else if (value === null || value.length === 0)
        td.append(el("span.faint", { title: "unknown" }, column.unknown ?? "\u2013"));
    else
        td.append(td.title = formatValue(table, column.path, value));

    td.classList.toggle("mono", /^0x[0-9a-f]+(,|$)/.test(value));
    if (column.path === "share" && value !== null) {
        td.classList.add("share");
        td.style.setProperty("--share", `${100 * value / table.largestShare}%`);
    }
    return td;
}

function usefulColumns(table, columns, rows) {
    return columns
        .filter(column => column.unknown || column.path === "object_names" ||
            rows.some(row => valueAt(row, column.path) !== null))
        .map(column => ({ ...column, numeric: isNumeric(table, column, rows) }));
}

function bodyRow(table, columns, row) {
    return el("tr", columns.map(column => cell(table, column, row, column.numeric)));
}

function heading(column, content = column.heading) {
    return el(column.numeric ? "th.number" : "th", content);
}

function innerTable(table, key, items) {
    const columns = usefulColumns(table, key === table.detail ? table.detailColumns :
        Object.keys(items[0]).filter(path => path !== "object_id")
            .map(path => ({ path, heading: path })), items);

    return el("table",
        el("thead", el("tr", columns.map(column => heading(column)))),
        el("tbody", items.map(item => bodyRow(table, columns, item))));
}

function rowDetails(table, row) {
    const known = Object.entries(row).filter(([key, value]) =>
        key !== "object_id" && value !== null && value.length !== 0);
    const hasRecords = ([, value]) => value[0]?.constructor === Object;

    return [
        el("dl.fields", known.filter(field => !hasRecords(field)).map(([key, value]) =>
            el("div", el("dt", key), el("dd", formatValue(table, key, value))))),
        ...known.filter(hasRecords).map(([key, items]) => innerTable(table, key, items)),
    ];
}

function openableRow(table, columns, row) {
    const tr = bodyRow(table, columns, row);
    let details;

    function toggle() {
        details ??= el("tr.details", el("td", { colSpan: columns.length }, rowDetails(table, row)));
        tr.ariaExpanded = !details.isConnected;
        details.isConnected ? details.remove() : tr.after(details);
    }

    tr.tabIndex = 0;
    tr.ariaExpanded = false;
    tr.addEventListener("keydown", event => {
        if (event.key === "Enter" && event.target === tr)
            toggle();
    });
    // Dragging over a name to copy it is no click.
    tr.addEventListener("click", () => getSelection().isCollapsed && toggle());
    return tr;
}

// What a cell shows first: a number, a text or null. One column can have all three.
function sortKey(row, path) {
    if (path === "object_names")
        return sortKey(row.objects[0], "object");
    if (path === "object" && "object_id" in row)
        return row.object === null ? null : shortName(row);

    const value = [valueAt(row, path)].flat()[0] ?? null;

    return isHex(value) ? BigInt(value) : typeof value === "boolean" ? Number(value) : value;
}

// Unknown values come last in either direction.
function sorted(rows, { path, descending }) {
    const collator = new Intl.Collator("en", { numeric: true });
    const keyed = rows.map(row => [sortKey(row, path), row]);
    const isText = key => typeof key === "string";
    const compare = (a, b) => isText(a) && isText(b) ? collator.compare(a, b) :
        isText(a) - isText(b) || (a > b) - (a < b);

    keyed.sort(([a], [b]) => a === null || b === null ? (a === null) - (b === null) :
        descending ? compare(b, a) : compare(a, b));
    return keyed.map(([, row]) => row);
}

const searchTexts = new WeakMap();

function matches(table, row, words) {
    const texts = value => value !== null && typeof value === "object" ?
        Object.values(value).flatMap(texts) : typeof value === "string" ? [visible(value)] : [];

    if (!searchTexts.has(row)) {
        const shown = table.columns.filter(column => valueAt(row, column.path) !== null)
            .map(column => formatValue(table, column.path, valueAt(row, column.path)));

        searchTexts.set(row, [...shown, ...texts(row), ...row.pids ?? []].join("\n").toLowerCase());
    }
    return words.every(word => searchTexts.get(row).includes(word));
}

function leftOut(name) {
    const section = sectionOf(name);

    return section.total > section.rows.length && hint(
        `This page holds ${count(section.rows.length)} of ${count(section.total)} rows: the top ` +
        "ones, and a few of each object. --format csv gives them all.");
}

function whyEmpty(name) {
    const section = sectionOf(name);

    if (!section.total)
        return data.tables[name].ifEmpty;
    return section.total === section.rows.length ? "None for this object." :
        "Any rows of this object did not fit in the page. Report with --object to see them.";
}

function dataTable(name) {
    const table = data.tables[name];
    const rows = rowsOf(name);
    const settings = tableSettings[name] ??= { search: "", sort: null };
    const columns = usefulColumns(table, table.columns, sectionOf(name).rows);
    const [head, body, foot, status] = [el("tr"), el("tbody"), el("div"), el("span.status")];

    function sortBy(column) {
        const again = settings.sort?.path === column.path;
        const largestFirst = column.numeric && typeAt(table, column.path) !== "hex";

        settings.sort = {
            path: column.path,
            descending: again ? !settings.sort.descending : largestFirst,
        };
        update();
    }

    function update() {
        const words = settings.search.toLowerCase().split(/\s+/).filter(Boolean);
        const found = words.length ? rows.filter(row => matches(table, row, words)) : rows;

        columns.forEach((column, i) => head.children[i].ariaSort =
            settings.sort?.path !== column.path ? "none" :
            settings.sort.descending ? "descending" : "ascending");
        status.textContent = (words.length ? `${count(found.length)} of ` : "") +
            plural(rows.length, "row");
        body.replaceChildren();
        foot.replaceChildren(growing(body,
            settings.sort ? sorted(found, settings.sort) : found,
            FIRST_ROWS, row => openableRow(table, columns, row)));
    }

    if (!rows.length)
        return [hint(whyEmpty(name)), leftOut(name)];

    table.largestShare = Math.max(...rows.map(row => row.share));
    head.append(...columns.map(column =>
        heading(column, el("button", { onclick: () => sortBy(column) }, column.heading))));
    update();
    return [
        el("div.tools",
            el("input", {
                type: "search", placeholder: "Search", ariaLabel: `Search ${table.title}`,
                value: settings.search,
                oninput: event => {
                    settings.search = event.target.value;
                    update();
                },
            }),
            status,
            state.object && !namesObjects(name) && el("span.status", "Of all objects."),
            state.object && rows[0].objects &&
                el("span.status", "Only Share, Seconds and Samples are narrowed to the object.")),
        el("div.scroll", el("table.data", el("thead", head), body)),
        foot,
        leftOut(name),
    ];
}
