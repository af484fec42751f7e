// SPDX-License-Identifier: GPL-2.0
// The cube as tables of source lines, fields and functions.

const RARE = "[rare ones, together]";
const MAX_PARTS = 6;
// A row names the callers and the data that have this part of its time.
const MINOR_PART = 0.25;

function lineName(index) {
    const line = chosen.event.lines[index];

    return line ? line.source ?? line.code : RARE;
}

function lineText(index) {
    const line = chosen.event.lines[index];

    return line?.text ?? (line?.source && line.code) ?? "";
}

function functionName(index) {
    const func = chosen.event.functions[index];

    return func ? func.function ?? `[no symbol${func.binary ? ` in ${func.binary}` : ""}]` : RARE;
}

function isTyped(index) {
    return chosen.event.fields[index]?.reason === null;
}

// A row's main parts, by another key of its facts.
function mainParts(row, key) {
    row.parts ??= {};
    return row.parts[key] ??= totalsBy(key, row.facts)
        .filter(part => part.index >= 0 && part.period >= MINOR_PART * row.period).slice(0, 2);
}

function drawLine(index) {
    return el("span.line", el("span.source", lineName(index)),
        el(chosen.event.lines[index]?.text ? "code" : "span", lineText(index)));
}

const NAME_COLUMNS = {
    line: column("line", "Line", {
        value: row => `${lineName(row.index)} ${lineText(row.index)}`,
        // A library's line comes with the user's own that leads to it.
        draw: row => [drawLine(row.index), mainParts(row, "caller").map(caller =>
            el("span.caller", drawLine(caller.index)))],
    }),
    caller: column("caller", "Called from",
        { value: row => lineName(row.index), draw: row => drawLine(row.index) }),
    field: column("field", "Field", { value: row => chosen.event.fields[row.index].label }),
    func: column("function", "Function", { value: row => functionName(row.index) }),
    subject: column("data", "Data", {
        value: row => chosen.event.subjects[row.index].name,
        draw: row => subjectLink(chosen.event.subjects[row.index]),
    }),
};

function figureColumns(rows) {
    const largest = Math.max(...rows.map(row => row.period));
    const subjects = row =>
        mainParts(row, "subject").map(part => chosen.event.subjects[part.index]);

    return [
        column("data", "Data", {
            look: "links-to",
            value: row => chosen.subject ? null : subjects(row).map(subject => subject.name),
            draw: row => subjects(row).length > 0 &&
                subjects(row).map(subject => el("div", subjectLink(subject))),
        }),
        column("pattern", "Pattern", { value: row => mainParts(row, "pattern")
            .map(part => PATTERNS[part.index]).find(Boolean) ?? null }),
        column("samples", "Samples",
            { value: row => chosen.event.timed ? null : Math.round(row.samples) }),
        column("latency", "Latency (cycles)"),
        column("seconds"),
        column("memory_bound_percent"),
        column("share"),
        column("bar", "Kind of time", {
            look: "bar", value: row => sum(row.costs) ? row.lost / row.period : null,
            search: () => null,
            draw: row => costBar(namedCosts(row.costs), 100 * row.period / largest),
        }),
    ];
}

// An opened row splits its time by each of the other dimensions.
function cubeDetails(key, row) {
    return [costLegend(namedCosts(row.costs)), el("div.parts",
        Object.keys(NAME_COLUMNS).filter(other => other !== key).map(other => {
            const parts = totalsBy(other, row.facts).filter(part => part.index >= 0);

            return parts.length > 0 &&
                plainTable([NAME_COLUMNS[other], column("share")], parts.slice(0, MAX_PARTS));
        }))];
}

function cubeTable(name, key, rows, ...more) {
    return rows.length > 0 && dataTable(name, [NAME_COLUMNS[key], ...more, ...figureColumns(rows)],
        rows, row => cubeDetails(key, row));
}

function noSamples() {
    return chosen.subject || chosen.span ? "No sample is in what is chosen." : whyEmpty("object");
}

function codeSection() {
    return {
        id: "code", label: "Source", title: "Source lines", why: noSamples(),
        content: cubeTable("code", "line", totalsBy("line", chosenFacts())),
    };
}

function fieldSection() {
    const rows = totalsBy("field", chosenFacts()).filter(row => row.index >= 0);
    const ofField = path =>
        column(path, null, { value: row => chosen.event.fields[row.index][path] });
    const cards = layoutCards(rows);

    return {
        id: "field", label: "Fields", title: "Fields and layout",
        why: rows.length ? `No sample has a type: ${chosen.event.fields[rows[0].index].label}` :
            noSamples(),
        scope: [cards && cards[0].querySelector(".remedies") && (chosen.span || chosen.subject) &&
            "The advice is for all of a type's data, over the whole run."],
        content: rows.some(row => isTyped(row.index)) &&
            [cards, cubeTable("field", "field", rows, ofField("offset"), ofField("size"))],
    };
}

function functionSection() {
    const table = cubeTable("function", "func", totalsBy("func", chosenFacts()),
        column("binary", "Binary",
            { value: row => chosen.event.functions[row.index]?.binary ?? null }));

    return { id: "function", label: "Functions", title: "Functions", why: noSamples(),
        content: table };
}

function stackSection() {
    const { calls, stacks } = chosen.event;

    // In the tree of calls, indexes start at 1.
    function namesOf(call) {
        return call < 0 ? [] : [...namesOf(calls[call][0] - 1), functionName(calls[call][1] - 1)];
    }

    return {
        id: "stack", title: "Call stacks",
        why: stacks.length ? noSamples() :
            "Not available: it needs call graphs. Record with -g or --call-graph dwarf",
        content: flameGraph("stack", "Who calls what", totalsBy("call", chosenFacts(stacks))
            .map(row => ({ ...row, names: row.index < 0 ? [RARE] : namesOf(row.index) }))),
    };
}
