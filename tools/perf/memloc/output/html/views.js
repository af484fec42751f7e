// SPDX-License-Identifier: GPL-2.0
// The tables of the views that the cube does not cover. They are of the whole run.

const FIRST_VIEW_ROWS = 6;

// What names a row goes first, in this order.
const NAMING = [
    "label", "code", "function", "type", "phys", "cache", "cpu_node", "channel", "object", "source",
    "variable", "symbol", "block", "offset", "set", "colour", "rank", "bank",
];
// An opened row does without these: they serve programs, or repeat another field.
const UNSHOWN = [
    "object_id", "site", "label", "lifetime_ns", "blocks", "field", "via", "function", "line_size",
];

// A stack comes as indexes into the table's list of frames.
for (const table of Object.values(data.tables)) {
    for (const section of table.sections) {
        section.rows = section.rows.map(values => Object.fromEntries(values.map((value, i) =>
            [table.fields[i], table.fields[i] === "stack" && value ?
                value.map(index => table.frames[index]) : value])));
    }
}

// Events measure different things, so the page shows one at a time.
function sectionOf(name) {
    return data.tables[name]?.sections.find(section => section.event === chosen.event.event) ??
        { rows: [], total: 0 };
}

// The one data structure that a row is about, if there is one.
function subjectOf(row) {
    const subjects = chosen.event.subjects.filter(subject => !subject.pooled);
    const inObject = subjects.filter(subject => subject.objects.includes(row.object_id));

    return subjects.find(subject => subject.sites.includes(row.site)) ??
        inObject.find(subject => row.symbol && subject.symbol === row.symbol) ??
        inObject.find(subject => row.variable && subject.name === row.variable) ??
        (inObject.length === 1 ? inObject[0] : null);
}

// The finest field by which the rows of @name tell whether they are about the chosen data.
function narrowingField(name) {
    const { sites, symbol } = chosen.subject;

    return [(sites.length || name === "alloc") && "site", symbol && "symbol", "object_id",
        "objects"]
        .find(field => data.tables[name]?.fields.includes(field));
}

// A range, channel or set lists its objects: this is the chosen data's part of it.
function chosenPart(row) {
    const objects = row.objects.filter(object => chosen.subject.objects.includes(object.object_id));
    const part = sum(objects, object => object.samples) / row.samples;

    return !part ? [] : {
        ...row, objects, samples: Math.round(part * row.samples),
        share: percent(part * row.share.n), seconds: row.seconds && seconds(part * row.seconds.n),
    };
}

function rowsOf(name) {
    const { rows } = sectionOf(name), { subject } = chosen;
    const field = subject && narrowingField(name);
    const wanted = { site: subject?.sites, symbol: [subject?.symbol], object_id: subject?.objects };

    if (field === "objects")
        return rows.flatMap(chosenPart).sort((a, b) => b.samples - a.samples);
    return !field ? rows : rows.filter(row =>
        [row, ...row.accesses ?? []].some(each => wanted[field].includes(each[field])));
}

// In which ways the table of @name is not narrowed as the rest of the page is.
function scopeOf(name) {
    const { subject, span, event } = chosen;
    const field = subject && narrowingField(name);
    const hasNeighbours = field?.startsWith("object") && event.subjects.some(other =>
        other !== subject && !other.pooled &&
            other.objects.some(id => subject.objects.includes(id)));

    return [
        span && "Of the whole run.",
        subject && !field && "Of all data.",
        hasNeighbours && `Of the mappings that hold ${subject.name}, with the other data in them.`,
        field === "objects" && "Only Share, Seconds and Samples are narrowed.",
    ];
}

// Namesakes are told apart by their process where that is enough, and else by number.
function objectName(row) {
    const section = sectionOf("object");

    section.marks ??= new Map(groupBy(section.rows, object => object.object)
        .filter(namesakes => namesakes.length > 1)
        .flatMap(namesakes => groupBy(namesakes, object => object.pid))
        .flatMap(owned => owned.map(({ pid, object_id }) => [object_id,
            (pid ? ` ${pid}` : "") + (owned.length > 1 || !pid ? ` #${object_id}` : "")])));
    return row.object === null ? null :
        row.object.replace(/^\/.{20,}\/(?=.)/, "") + (section.marks.get(row.object_id) ?? "");
}

function rowLink(row, text) {
    return text && (subjectOf(row) ? subjectLink(subjectOf(row), text) : text);
}

function objectLink(row) {
    return rowLink({ object_id: row.object_id, variable: row.variable }, objectName(row));
}

const VIEW_COLUMNS = {
    object: { value: objectName, search: row => row.object, draw: objectLink },
    object_names: {
        value: row => objectName(row.objects[0]),
        search: row => row.objects.map(object => object.object),
        draw: ({ objects }) =>
            [objectLink(objects[0]) ?? "[unknown]", objects[1] && ` +${objects.length - 1}`],
    },
    label: { draw: row => rowLink(row, row.label) },
    block: { draw: row => rowLink(row, row.block) },
    symbol: { draw: row => rowLink(row, row.symbol) },
    sizes: { order: row => row.blocks },
    lifetime: { order: row => row.lifetime_ns ?? (row.lifetime === "to end" ? Infinity : null) },
    sharing: { value: row => VERDICTS[row.sharing]?.[0] ?? null },
};

function viewColumns(columns) {
    const rank = ({ path }) => NAMING.includes(path) ? NAMING.indexOf(path) : NAMING.length;

    return columns.map(({ path, heading, unknown }) =>
        column(path, heading, { unknown, ...VIEW_COLUMNS[path] })).sort((a, b) =>
            rank(a) - rank(b));
}

function viewDetails(table, row) {
    const subject = data.cube && subjectOf(row);
    const columnsOf = record =>
        viewColumns(Object.keys(record).filter(path => !UNSHOWN.includes(path))
        .map(path => table.columns.find(column => column.path === path) ?? { path }));
    const known = columnsOf(row).filter(column => cellText(column.value(row)));
    const holdsRecords = column => [column.value(row)].flat().some(item =>
        item?.constructor === Object && !item.t);

    return [
        subject && el("p.links", `This is ${subject.name}:`, sectionLinks(subject)),
        facts(known.filter(column => !holdsRecords(column))
            .map(column => [column.heading, cellContent(column, row)])),
        known.filter(holdsRecords).map(({ path, heading }) => [el("h4", heading),
            plainTable(path === table.detail ? viewColumns(table.detailColumns) :
                columnsOf([row[path]].flat()[0]), [row[path]].flat())]),
    ];
}

function viewTable(name, rows = rowsOf(name), key = name) {
    const table = data.tables[name], section = sectionOf(name);

    return [
        dataTable(key, viewColumns(table.columns), rows, row => viewDetails(table, row),
            key === data.summary.by ? 2 * FIRST_ROWS : FIRST_VIEW_ROWS),
        section.total > section.rows.length && hint(
            `This page holds ${count(section.rows.length)} of ${count(section.total)} rows: the ` +
            "top ones, and a few of each object. --format csv gives them all."),
    ];
}

function whyEmpty(name) {
    const section = sectionOf(name), why = data.summary.unavailable?.[name];

    if (why || !section.total)
        return why ? `Not available: ${why}` : data.tables[name]?.ifEmpty;
    return section.total === section.rows.length ? `None for ${chosen.subject?.name}.` :
        "Any rows of this data did not fit in the page. Report with --object or --site.";
}

// The section of a view: its @picture, if it has one, and its table.
function viewSection(name, title, picture) {
    const rows = rowsOf(name);

    return {
        id: name, title: title ?? data.tables[name]?.title ?? name,
        ...rows.length ?
            { scope: scopeOf(name), content: [picture?.(rows), viewTable(name, rows)] } :
            { why: whyEmpty(name) },
    };
}
