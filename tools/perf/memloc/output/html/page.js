// SPDX-License-Identifier: GPL-2.0
// The page as a whole: its sections, the summary, and the choice of event and object.

const FIRST_OBJECTS = 25;

// A view that is not named here still gets a section, after these.
const SECTIONS = [
    { name: "summary", label: "Summary", draw: summarySection },
    { name: "heat", label: "Heat maps", draw: heatSection, uses: "heat_phys" },
    { name: "object", label: "Objects" },
    { name: "symbol", label: "Variables" },
    { name: "code", label: "Code" },
    { name: "line", label: "Lines", picture: lineMaps },
    { name: "shared", label: "Sharing", picture: sharingPicture },
    { name: "page", label: "Pages" },
    { name: "phys", label: "Physical" },
    { name: "node", label: "Nodes", picture: nodeMatrix, uses: "matrix" },
    { name: "channel", label: "Channels" },
    { name: "channels", needless: hasNoRanksOrBanks },
    { name: "set", label: "Sets" },
    { name: "colours" },
];

function hasNoRanksOrBanks() {
    return sectionOf("channels").total === sectionOf("channel").total;
}

function unavailable(name, what) {
    const why = data.summary.unavailable?.[name];

    return why && hint(`${what}: ${why}`);
}

function tile(label, value) {
    return el("div.card", el("span.hint", label), el("b", value));
}

function recordingTiles() {
    const totals = data.summary.events.find(each => each.event === state.event) ?? data.summary;
    const share = (part, whole) => whole ? percent(100 * part / whole) : "\u2013";

    return [
        tile("Samples", count(totals.samples)),
        tile("With an address", share(totals.with_address, totals.samples)),
        tile("With a physical one",
            totals.with_phys ? share(totals.with_phys, totals.samples) : "none"),
        tile("Objects", count(sectionOf("object").total)),
        tile("Lost samples", count(data.summary.lost)),
    ];
}

function objectTiles(object) {
    const known = (value, format) => value === null ? "unknown" : format(value);

    return [
        tile("Samples", count(object.samples)),
        tile("Share", known(object.percent, percent)),
        tile("Size", known(object.size, bytes)),
        tile("Processes", count(object.processes)),
        tile("Writers", known(object.writers, count)),
    ];
}

// "Title: what was found. See --by VIEW." gets a bold title and a link.
function finding(text) {
    const [, title, rest, view] = visible(text).match(/^([\w ]+:)?(.*?)(?: See --by (\w+)\.)?$/s);

    return el("li", title && el("b", title), rest, " ",
        view && sectionLink(view, "Show"));
}

function summarySection() {
    const { findings, notes, events } = data.summary;
    const source = events.find(each => each.event === state.event);

    if (state.object)
        return [hint(objectName(state.object)), el("div.tiles", objectTiles(state.object))];
    return [
        source?.measures && hint(`${source.source} (${visible(source.event)}): ${source.measures}`),
        el("div.tiles", recordingTiles()),
        findings.length > 0 && el("ul.card.findings", findings.map(finding)),
        el("div", notes.map(text => hint(visible(text)))),
        el("details", el("summary", "About the samples"), el("dl.overview",
            data.overview.flatMap(([label, text]) => [el("dt", label), el("dd", visible(text))]))),
    ];
}

function drawSection({ name, label, draw, picture }) {
    const table = data.tables[name];
    const content = !table && name !== "summary" ? [unavailable(name, "Not available")] :
        draw ? draw() : [picture?.(), el("div.card", dataTable(name))];

    return el("section", { id: name, tabIndex: -1 }, el("h2", table?.title ?? label), content.flat());
}

function allSections() {
    const named = SECTIONS.flatMap(section => [section.name, section.uses]);

    return [
        ...SECTIONS.filter(({ name }) =>
            name === "summary" || name in data.tables || data.summary.unavailable?.[name]),
        ...Object.keys(data.tables).filter(name => !named.includes(name)).map(name => ({ name })),
    ];
}

function objectButton(row) {
    const owner = row.processes > 1 ? `${count(row.processes)} procs` : visible(row.comm ?? "");
    const facts = [row.size && bytes(row.size), owner, row.kind].filter(Boolean);
    const button = el("button.object",
        { title: objectName(row), onclick: () => select(state.object === row ? null : row) },
        el("b", shortName(row)),
        el("span", percent(row.percent)),
        el("small.faint", facts.join(" \u00b7 ")),
        el("i", { style: { "--share": `${row.percent}%` } }));

    return Object.assign(button, { row, ariaPressed: state.object === row });
}

function drawMain() {
    const selection = document.getElementById("selection");

    tip.hidden = true;
    selection.hidden = !state.object;
    selection.textContent = state.object ? `\u2715 ${shortName(state.object)}` : "";
    for (const button of document.querySelectorAll("button.object"))
        button.ariaPressed = state.object === button.row;
    for (const link of document.querySelectorAll("nav a"))
        link.href = addressOf(link.section);
    document.querySelector("main").replaceChildren(
        ...allSections().filter(section => !section.needless?.()).map(drawSection));
}

function drawObjects() {
    const list = el("div");

    document.getElementById("event").value = state.event;
    document.getElementById("objects").replaceChildren(list,
        growing(list, sectionOf("object").rows, FIRST_OBJECTS, objectButton));
}

function start() {
    const chooser = document.getElementById("event");
    const header = document.querySelector("header");
    const filter = document.getElementById("filter");
    const measureHeader = () =>
        document.documentElement.style.setProperty("--header", `${header.offsetHeight}px`);

    state.event = EVENTS[0]?.event;
    chooser.append(...EVENTS.map(each => el("option", { value: each.event }, visible(each.event))));
    chooser.hidden = EVENTS.length < 2;
    chooser.onchange = () => chooseEvent(chooser.value);

    filter.hidden = !data.summary.filter;
    filter.textContent = visible(`Only ${data.summary.filter}`);
    document.getElementById("links").append(...allSections().filter(section => section.label)
        .map(({ name, label }) => sectionLink(name, label)));
    document.getElementById("selection").onclick = () => select(null);
    // In a search box that has text, Esc clears that.
    document.addEventListener("keydown", event => {
        if (event.key === "Escape" && !(event.target.type === "search" && event.target.value))
            select(null);
    });
    matchMedia("(prefers-color-scheme: dark)").onchange = drawMain;
    addEventListener("popstate", followAddress);

    measureHeader();
    new ResizeObserver(measureHeader).observe(header);
    followAddress();
    document.title += ` ${visible(sectionOf("object").rows[0]?.comm ?? "")}`;
}

start();
