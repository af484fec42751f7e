// SPDX-License-Identifier: GPL-2.0
// The page as a whole: its sections, and the choice of event and object.

const FIRST_OBJECTS = 25;

// The most useful first. A view that is not named here still gets a section, at the end.
const SECTIONS = [
    { name: "summary", label: "Summary", draw: summarySection },
    { name: "alloc", label: "Allocations",
        picture: () => flameGraph("alloc",
            "Where the data was allocated, by each site's commonest stack", row => row.site) },
    { name: "field", label: "Fields", picture: layoutCards, uses: ["layout"] },
    { name: "type", label: "Types" },
    { name: "object", label: "Objects" },
    { name: "symbol", label: "Variables" },
    { name: "function", label: "Functions" },
    { name: "code", label: "Code" },
    { name: "stack", label: "Stacks", picture: () => flameGraph("stack", "Who calls what") },
    { name: "line", label: "Lines", picture: lineMaps },
    { name: "heat", label: "Heat maps", draw: heatSection, uses: ["heat_alloc", "heat_phys"] },
    { name: "shared", label: "Sharing", picture: sharingPicture },
    { name: "node", label: "Nodes", picture: nodeMatrix, uses: ["matrix"] },
    { name: "phys", label: "Physical" },
    { name: "page", label: "Pages" },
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

function drawSection({ name, label, draw, picture }) {
    const table = data.tables[name];
    const content = !table && name !== "summary" ? [unavailable(name, "Not available")] :
        draw ? draw() : [picture?.(), el("div.card", dataTable(name))];

    return el("section", { id: name, tabIndex: -1 }, el("h2", table?.title ?? label), content.flat());
}

function allSections() {
    const named = SECTIONS.flatMap(section => [section.name, ...section.uses ?? []]);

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
        el("span", percent(row.share)),
        el("small.faint", facts.join(" \u00b7 ")),
        el("i", { style: { "--share": `${row.share}%` } }));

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

function startReport() {
    const chooser = document.getElementById("event");
    const header = document.querySelector("header");
    const measureHeader = () =>
        document.documentElement.style.setProperty("--header", `${header.offsetHeight}px`);

    state.event = EVENTS[0]?.event;
    chooser.append(...EVENTS.map(each => el("option", { value: each.event }, visible(each.event))));
    chooser.hidden = EVENTS.length < 2;
    chooser.onchange = () => chooseEvent(chooser.value);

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

Object.assign(document.getElementById("filter"),
    { hidden: !data.summary.filter, textContent: visible(`Only ${data.summary.filter}`) });
data.view === "diff" ? startDiff() : startReport();
