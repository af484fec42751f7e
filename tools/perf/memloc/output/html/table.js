// SPDX-License-Identifier: GPL-2.0
// A table that sorts and searches, fits its width, and whose rows open.

const FIRST_ROWS = 8;
// A column with a longer text wraps.
const LONG_TEXT = 30;

// A field's name for people, where the text report's heading is none or is too terse; and its help.
const FIELDS = {
    share: ["Share", "Of the event's total, which for the timer is CPU time"],
    memory_bound_percent: ["Lost to memory", "The share that data in L2 would save. An estimate."],
    fault_percent: ["Page faults"],
    estimated_level: ["Comes from", "Where most of the data comes from. An estimate."],
    level: ["Measured level"],
    levels: ["Measured levels"],
    ...Object.fromEntries([["_50", 50], ["", 90], ["_99", 99]].flatMap(([ending, share]) => [
        [`hot_bytes${ending}`, [`${share}%\u00a0of time\u00a0in`,
            `The hottest bytes, which have ${share}% of the time. An estimate.`]],
        [`hot_bytes${ending}_min`, [`${share}% in at least`]],
        [`hot_bytes${ending}_max`, [`${share}% in at most`]],
    ])),
    hot_bytes_doubt: ["Unknown for", "Why the samples cannot tell one of the hot sizes"],
    resident_bytes: ["Resident"],
    footprint: ["Touched", "The bytes that were in use. An estimate."],
    bytes_per_second: ["Bytes a second"],
    frames: ["Physical pages"],
    processes: ["Processes"],
    pid: ["Process"], pids: ["Process ids"], tid: ["Thread"], comm: ["Command"],
    hitm: ["Modified elsewhere", "Samples that found the line modified in another core's cache"],
    load: ["Times the mean"],
    colours: ["Colours"],
    remote_percent: ["Remote share"],
    sizes: ["Blocks"], bytes: ["Allocated in all"], min_size: ["Smallest"], max_size: ["Largest"],
    freed: ["Blocks freed"], callee: ["Through"], stack: ["Call stack"],
    peak_exact: ["Peak is exact"], block_offset: ["Offset in block"], names: ["Mapped as"],
    several_allocations: ["May hold several allocations"], why_unknown: ["Unknown because"],
    old_seconds: ["Old seconds"], new_seconds: ["New seconds"], change_seconds: ["Difference"],
    dev: ["Device"], ino: ["Inode"], phys: ["Physical address"], field_name: ["Field"],
};

// Where a table is too wide these go, in this order. An opened row still has them.
const MINOR_COLUMNS = [
    "samples", "uncounted", "writers", "readers", "comm", "processes", "pid", "page_size", "kind",
    "fault_percent", "binary", "old_source", "pattern", "seconds", "estimated_level", "hot_bytes",
    "level", "peak_bytes", "latency", "frames", "size", "block", "variable", "symbol", "bar",
];

// The column that shows the field at @path. A field that nobody has named gets its own words.
function column(path, heading, more) {
    const words = path.replaceAll("_", " ").replace(/^./, first => first.toUpperCase());
    const [name, help] = FIELDS[path] ?? [heading ?? words];

    return {
        path, heading: name, help,
        value: row => path.split(".").reduce((value, key) => value?.[key], row) ?? null,
        ...more,
    };
}

function cellText(value) {
    if (Array.isArray(value))
        return value.map(cellText).join(", ");
    if (typeof value === "boolean")
        return value ? "yes" : "no";
    return value === null ? "" : value.t ?? String(value);
}

// A number, a text or null. One column can have all three.
function sortKey(column, row) {
    const value = [(column.order ?? column.value)(row)].flat()[0] ?? null;

    return /^0x[0-9a-f]+$/.test(value) ? BigInt(value) :
        typeof value === "boolean" ? Number(value) : value?.n ?? value;
}

// Unknown values come last in either direction.
function sorted(rows, column, descending) {
    const collator = new Intl.Collator("en", { numeric: true });
    const isText = key => typeof key === "string";
    const compare = (a, b) => isText(a) && isText(b) ? collator.compare(a, b) :
        isText(a) - isText(b) || (a > b) - (a < b);

    return rows.map(row => [sortKey(column, row), row])
        .sort(([a], [b]) => a === null || b === null ? (a === null) - (b === null) :
            descending ? compare(b, a) : compare(a, b))
        .map(([, row]) => row);
}

function cellContent(column, row) {
    return column.draw?.(row) || cellText(column.value(row)) ||
        el("span.none", { title: "unknown" }, column.unknown ?? "\u2013");
}

// Leaves out the columns with no values, and gives each other one its look.
function usefulColumns(columns, rows) {
    const first = rows.slice(0, 200);

    return columns.flatMap((column, i) => {
        const keys = first.map(row => sortKey(column, row)).filter(key => key !== null);
        const numeric = i && keys.length && keys.every(key => typeof key !== "string");
        const isLong = first.some(row => cellText(column.value(row)).length > LONG_TEXT);
        const look = (!i ? "name" : numeric ? "number" : "words") + (isLong ? ".long" : "");

        return keys.length || column.unknown ? { look, ...column } : [];
    });
}

function tableRow(columns, row) {
    return el("tr", columns.map(column =>
        el(`td.${column.look}`, { path: column.path }, cellContent(column, row))));
}

function plainTable(columns, rows) {
    columns = usefulColumns(columns, rows);
    return el("div.scroll", el("table.inner",
        el("thead", el("tr", columns.map(column => el(`th.${column.look}`, column.heading)))),
        el("tbody", rows.map(row => tableRow(columns, row)))));
}

function sortingHead(name, columns) {
    const sort = address.get(`sort.${name}`);

    return roving(el("thead", el("tr", columns.map(({ path, heading, help, look }) => {
        const [first, second] = look === "number" && !/offset|phys/.test(path) ?
            [`-${path}`, path] : [path, `-${path}`];

        return el(`th.${look}`,
            { path, ariaSort: { [path]: "ascending", [`-${path}`]: "descending" }[sort] ?? null },
            el("button", { key: `sort ${name} ${path}`, title: help ?? "",
                onclick: () => adjust({ [`sort.${name}`]: sort === first ? second : first }) },
            heading));
    }))), "button");
}

function openableRow(name, columns, row, index, details) {
    const tr = tableRow(columns, row);
    const isOpen = address.get(`open.${name}`) === String(index);

    function toggle() {
        const { top } = tr.getBoundingClientRect();

        adjust({ [`open.${name}`]: isOpen ? null : index });
        // A row above this one may have closed.
        scrollBy(0, document.activeElement.getBoundingClientRect().top - top);
    }

    // An opened row has its links again, where Tab reaches them.
    tr.querySelectorAll("a").forEach(each => each.tabIndex = -1);
    Object.assign(tr, {
        key: `row ${name} ${index}`,
        ariaExpanded: isOpen,
        onkeydown: event => event.key === "Enter" && event.target === tr && toggle(),
        // Dragging over a name to copy it is no click.
        onclick: () => getSelection().isCollapsed && toggle(),
    });
    return [tr, ...isOpen ?
        [el("tr.details", el("td", { colSpan: columns.length }, details(row)))] : []];
}

// The first column names the row. details(row) is what an opened row shows.
function dataTable(name, allColumns, rows, details, firstRows = FIRST_ROWS) {
    const columns = usefulColumns(allColumns, rows);
    const [search, sort] = ["find", "sort"].map(what => address.get(`${what}.${name}`) ?? "");
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = row => visible(columns.map(column =>
        cellText((column.search ?? column.value)(row))).join(" ")).toLowerCase();
    const found = rows.filter(row => words.every(word => textOf(row).includes(word)));
    const by = columns.find(column => column.path === sort.replace(/^-/, ""));
    const body = el("tbody");
    const more = growing(name, body, by ? sorted(found, by, sort[0] === "-") : found, firstRows,
        row => openableRow(name, columns, row, rows.indexOf(row), details));

    return el("div.card.table",
        el("div.scroll",
            el("table.data", sortingHead(name, columns), roving(body, "tr[aria-expanded]"))),
        (rows.length > firstRows || search) && el("div.tools", more,
            search && el("span.status", `${count(found.length)} of ${plural(rows.length, "row")}`),
            el("input.end", {
                type: "search", placeholder: "Search", ariaLabel: "Search this table",
                key: `find ${name}`, value: search,
                oninput: event =>
                    event.isComposing || adjust({ [`find.${name}`]: event.target.value }),
            })));
}

// For once the tables are in the document.
function fitTables() {
    for (const path of MINOR_COLUMNS) {
        const wide = [...document.querySelectorAll("table.data")]
            .filter(table => table.offsetWidth > table.parentNode.clientWidth);

        for (const cell of wide.flatMap(table => [...table.rows].flatMap(row => [...row.cells])))
            cell.hidden ||= cell.path === path && cell.cellIndex > 0 &&
                !cell.closest("table").tHead.rows[0].cells[cell.cellIndex].ariaSort;
    }
}
