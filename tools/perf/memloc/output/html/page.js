// SPDX-License-Identifier: GPL-2.0
// The page as a whole: its header, and its sections from the verdict down to the hardware.

// Where a view that has no section of its name is shown.
const SECTION_OF_VIEW = {
    object: "", symbol: "findings", phase: "summary", type: "field", layout: "field",
        field: "field",
    code: "code", function: "function", stack: "stack", heat: "heat", heat_alloc: "heat",
    kernel: "function", matrix: "node",
};

function hotMemory() {
    const words = data.overview.find(([label]) => label === "Hot memory")?.[1];

    return words && !chosen.subject && el("p", words.replace(/ See --by hot\.$/, ""));
}

function allSections() {
    const labelled = (label, sections) =>
        sections.map(section =>
            ({ ...section, label: section === sections.find(each => each.content) && label }));
    const views = (...list) =>
        list.filter(([name]) => data.tables[name] || data.summary.unavailable[name])
        .map(each => viewSection(...each));
    const program = [
        findingsSection(), codeSection(), fieldSection(), functionSection(), stackSection(),
        heatSection(), ...labelled("Hot bytes", views(["hot", "Hot and cold memory", hotMemory])),
        ...labelled("Allocations", views(["alloc", "Allocation sites", allocationFlames])),
        ...labelled("Sharing",
            views(["line", "Contended cache lines", lineMaps], ["shared", null, sharingPicture])),
    ];
    const physical = labelled("Physical", [
        ...views(["object", "Mappings"], ["page"]),
        ...data.summary.nodes?.length === 1 ?
            [{ id: "node", title: "NUMA nodes", why: "The machine has only one." }] :
            views(["node", "NUMA nodes", nodeMatrix]),
        physicalHeatSection(),
        ...views(["phys", "Physical memory"], ["channel", "Channels, ranks and banks"],
            ["set", "Cache sets"], ["colours", "Page colours"]),
        // Without ranks and banks, the two tables are the same.
        ...sectionOf("channels").total < sectionOf("channel").total ? views(["channels"]) : [],
    ]);
    const known = [...program, ...physical, { id: "channels" }].map(section => section.id);
    const others =
        Object.keys(data.tables).filter(name => !known.includes(name) && !SECTION_OF_VIEW[name]);

    return [...program, ...views(...others.map(name => [name])), ...physical];
}

// @scope has sentences on how the section is not narrowed as the page is.
function drawSection({ id, title, about, scope = [], content }) {
    return el("section", { id, tabIndex: -1 },
        el("div.caption", el("h2", title), about && el("span.hint", about),
            scope.some(Boolean) && el("span.scope", scope.filter(Boolean).join(" "))),
        content);
}

// The views with nothing to show take one line together, which opens to say why.
function emptySection(sections) {
    const reasons = groupBy(sections, section => section.why);
    const titles = group => group.map(section => section.title).join(" \u00b7 ");

    return sections.length > 0 && el("section", { id: "empty", tabIndex: -1 }, el("details",
        el("summary", `Nothing to show in ${plural(sections.length, "view")}: ${titles(sections)}`),
        el("dl.overview",
            reasons.map(group => [el("dt", titles(group)), el("dd", group[0].why)]))));
}

// A line with no label goes on from the one before it.
function isNotOnTop([label], index, overview) {
    return label ? !/^(Verdict|Time|Phase \d+)$/.test(label) :
        isNotOnTop(overview[index - 1], index - 1, overview);
}

function notesSection() {
    const { notes, finding_details: findings = [] } = data.summary;
    const holdsSource = [...findings.map(found => found.lines), ...EVENTS.map(event => event.lines)]
        .some(lines => lines.some(line => line.text));
    const label = text => ({ Lost: "Dropped" })[text] ?? text;
    const content = [
        notes.length > 0 && el("ul.notes", notes.map(text => el("li", text))),
        data.cube && el("dl.overview", data.overview.filter(isNotOnTop)
            .map(([text, words]) => [el("dt", label(text)), el("dd", words)])),
        holdsSource &&
            hint("This page holds the source text of its hot lines. --no-source leaves it out."),
    ];

    return content.some(Boolean) &&
        drawSection({ id: "about", title: data.cube ? "About the recording" : "Notes", content });
}

function chip(text, changes) {
    return el("button.chip", { title: "Undo (Esc)", onclick: () => choose(changes) },
        el("span", text), "\u00d7");
}

// The chosen data stays chosen, if the other event has seen it.
function eventChooser() {
    function onchange({ target }) {
        const { subjects } = EVENTS[target.selectedIndex];

        choose({ event: target.selectedIndex ? target.value : null,
            data: subjects.findIndex(subject => subject.name === chosen.subject?.name) + 1 ||
                null });
    }

    return EVENTS.length > 1 &&
        el("select", { id: "event", key: "event", ariaLabel: "Event", onchange },
        EVENTS.map(each =>
            el("option", { value: each.event, selected: each === chosen.event }, each.event)));
}

function drawReport(header) {
    readChoice();

    const { subject, span, phase } = chosen;
    const sections = allSections();
    const shown = sections.filter(section => section.content);

    header.append(
        roving(el("nav", { ariaLabel: "Sections" }, shown.filter(section => section.label)
            .map(section => link(section.label, section.id))), "a"),
        el("div.choices",
            subject && chip(subject.name, { data: null }),
            span && chip(phase ? `Phase ${phase.phase}` : spanWords(span), spanChoice(null)),
            eventChooser()));
    return [
        summarySection(),
        subjectList(),
        el("div.sections", shown.map(drawSection),
            emptySection(sections.filter(section => !section.content)), notesSection()),
    ];
}

function programName() {
    return data.tables.object?.sections[0]?.rows.find(row => row.comm)?.comm;
}

function draw() {
    const header = document.querySelector("header");
    const title = data.cube ? "Memory profile" : "Memory profiles compared";
    const name = data.cube && programName();

    document.title = visible(name ? `${name}: ${title.toLowerCase()}` : title);
    header.replaceChildren(el("h1", name, name ? el("span.faint", " memory profile") : title));
    if (data.summary.filter)
        header.append(el("span.badge", { id: "filter" }, `Only ${data.summary.filter}`));
    document.querySelector("main")
        .replaceChildren(...(data.cube ? drawReport(header) : drawDiff()).filter(Boolean));
    document.documentElement.style.setProperty("--header", `${header.offsetHeight}px`);
    fitTables();
}

// Undoes one thing: a zoom that is in view, or else the span, or else the data.
function undo() {
    const zoomed = [...document.querySelectorAll(".zoomed")].find(graph =>
        graph.getBoundingClientRect().bottom > 0 &&
            graph.getBoundingClientRect().top < innerHeight);

    if (zoomed)
        adjust({ [`zoom.${zoomed.name}`]: null });
    else if (chosen.span || chosen.subject)
        choose(chosen.span ? spanChoice(null) : { data: null });
}

// In a search box that has text, Esc clears that.
addEventListener("keydown", ({ key, target }) =>
    key === "Escape" && !(target.type === "search" && target.value) && undo());
startNavigation(SECTION_OF_VIEW[data.view] ?? data.view);
