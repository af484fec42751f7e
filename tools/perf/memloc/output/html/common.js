// SPDX-License-Identifier: GPL-2.0
// The report's data, what the reader has chosen, and the parts that all sections use.
// Names come from the recording, so they reach the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// Those with addresses, the one that has the most first.
const EVENTS = (data.summary.events ?? []).filter(each => each.with_address)
    .sort((a, b) => b.with_address - a.with_address);

const state = {
    event: null,
    object: null,   // the selected row of the table of objects
};

for (const table of Object.values(data.tables)) {
    for (const section of table.sections)
        section.rows = section.rows.map(values => unpackRow(table, values));
}

// A stack comes as indexes into the table's list of frames.
function unpackRow(table, values) {
    const row = Object.fromEntries(values.map((value, i) => [table.fields[i], value]));

    if (row.stack)
        row.stack = row.stack.map(index => table.frames[index]);
    return row;
}

function eventTotals() {
    return data.summary.events.find(each => each.event === state.event) ?? data.summary;
}

// Events measure different things, so the page shows one at a time.
function sectionOf(name) {
    return data.tables[name]?.sections.find(section => section.event === state.event) ??
        { rows: [], total: 0 };
}

function groupBy(items, keyOf) {
    const groups = new Map();

    for (const item of items)
        groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
    return [...groups.values()];
}

function isSelected(row) {
    return state.object !== null && row.object_id === state.object.object_id;
}

// A range, channel or set lists its objects: this is the selected one's part of it.
function selectedPart(row) {
    return row.objects.filter(isSelected).map(({ samples }) => {
        const scaled = ["percent", "share", "time_percent", "seconds"]
            .map(key => [key, row[key] && row[key] * samples / row.samples]);

        return { ...row, ...Object.fromEntries(scaled), samples };
    });
}

function namesObjects(name) {
    return data.tables[name]?.fields.some(field => field === "object_id" || field === "objects");
}

function rowsOf(name) {
    const rows = sectionOf(name).rows;

    if (!state.object || !namesObjects(name))
        return rows;
    if (rows[0]?.objects)
        return rows.flatMap(selectedPart).sort((a, b) => b.samples - a.samples);
    return rows.filter(isSelected);
}

// el("td.number", { title: "x" }, child...)
function el(selector, ...children) {
    const [tag, ...classes] = selector.split(".");
    const node = document.createElement(tag);

    if (children[0]?.constructor === Object) {
        const { style, ...properties } = children.shift();

        Object.assign(node, properties);
        for (const [name, value] of Object.entries(style ?? {}))
            node.style.setProperty(name, value);
    }
    node.classList.add(...classes);
    node.append(...children.flat().filter(child => child || child === 0));
    return node;
}

function hint(text) {
    return el("p.hint", text);
}

function legend(...entries) {
    return el("p.legend", entries.map(([kind, text]) => el("span", el(`i.${kind}`), text)));
}

// A list that shows its first items, and more on request.
function growing(container, items, step, render) {
    const more = el("button.more", { onclick: grow });
    let shown = 0;

    function grow() {
        container.append(...items.slice(shown, shown + step).map(render));
        shown += step;
        step *= 2;
        more.hidden = shown >= items.length;
        more.textContent = `Show more (${count(items.length - shown)} left)`;
    }
    grow();
    return more;
}

const tip = document.getElementById("tip");

// describe(event) gives the lines to show at the pointer, or nothing.
function withTip(node, describe) {
    node.onmouseleave = () => tip.hidden = true;
    node.onmousemove = event => {
        const lines = describe(event);

        tip.hidden = !lines;
        if (!lines)
            return;
        tip.replaceChildren(...lines.filter(Boolean).map(line => el("div", line)));
        tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
        tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
    };
    return node;
}

function count(number) {
    return number.toLocaleString("en-US", { maximumFractionDigits: 1 });
}

function plural(number, noun, nouns = `${noun}s`) {
    return `${count(number)} ${number === 1 ? noun : nouns}`;
}

function percent(number) {
    return number > 0 && number < 0.05 ? "<0.1%" : `${number.toFixed(1)}%`;
}

function time(seconds) {
    const size = Math.abs(seconds);

    if (size && size < 0.0005)
        return `${Number((1e6 * seconds).toPrecision(3))} \u00b5s`;
    return `${seconds.toFixed(size < 0.0995 ? 3 : size < 9.995 ? 2 : 1)} s`;
}

function bytes(size) {
    const power = Math.floor(Math.log2(Math.max(Number(size), 1)) / 10);

    return `${count(Number(size) / 1024 ** power)} ${power ? "KMGTPE"[power - 1] + "i" : ""}B`;
}

function hex(number) {
    return `0x${number.toString(16)}`;
}

// Controls, and the marks that reverse the direction of text, would hide what a name is.
function visible(text) {
    return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
        character => `\\u{${character.codePointAt(0).toString(16)}}`);
}

function objectName(row) {
    return visible(row.object ?? "[unknown]");
}

function objectRow(row) {
    const section = sectionOf("object");

    section.byId ??= new Map(section.rows.map(object => [object.object_id, object]));
    return section.byId.get(row.object_id);
}

function withoutFolders(row) {
    const name = objectName(row);

    return name.length > 20 ? name.replace(/^\/.*\/(?=.)/, "") : name;
}

// Namesakes are told apart by their process where that is enough, and else by number.
function labelObjects(objects) {
    for (const namesakes of groupBy(objects, withoutFolders).filter(group => group.length > 1)) {
        for (const owned of groupBy(namesakes, object => object.pid)) {
            for (const object of owned)
                Object.defineProperty(object, "mark", { value:
                    (object.pid === null ? "" : ` ${object.pid}`) +
                    (owned.length > 1 || object.pid === null ? ` #${object.object_id}` : "") });
        }
    }
}

if (data.view !== "diff")
    data.tables.object.sections.forEach(section => labelObjects(section.rows));

function shortName(row) {
    return withoutFolders(row) + (objectRow(row)?.mark ?? "");
}

// A name that selects its object.
function objectLink(row, text = shortName(row)) {
    const look = row.object === null ? ".faint" : "";

    function onclick(event) {
        event.stopPropagation();
        select(objectRow(row));
    }

    if (!objectRow(row))
        return el(`span${look}`, { title: objectName(row) }, text);
    return el(`button.link${look}`, { title: objectName(row), objectId: row.object_id, onclick },
        text);
}
