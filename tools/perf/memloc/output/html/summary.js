// SPDX-License-Identifier: GPL-2.0
// The top of the page: the verdict, where the time went, and the findings.

// In the order of the bar: what faster memory could save comes first.
const COSTS = {
    dram: "DRAM", l3: "L3", contended: "contended lines", uncached: "uncached",
    l2_miss_buffer: "on its way to L2", l2: "L2", fill_buffer: "on its way to L1", l1: "L1",
    compute: "compute", faults: "page faults", kernel: "other kernel time",
    collector: "garbage collector", jit: "JIT compiler", unknown: "unknown",
};

function tile(label, value) {
    return el("div.card", el("span.hint", label), el("b", value));
}

function recordingTiles() {
    const totals = eventTotals();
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
        tile("Share", percent(object.share)),
        object.seconds !== null && tile("Time", time(object.seconds)),
        tile("Size", known(object.size, bytes)),
        tile("Processes", count(object.processes)),
        tile("Writers", known(object.writers, count)),
    ];
}

// "Title: the rest" gets a bold title.
function titled(text) {
    const [, title, rest] = visible(text).match(/^([\w -]+:)?(.*)$/s);

    return [title && el("b", title), rest];
}

// A sentence that ends in "See --by VIEW." gets a link there instead, if the page has the view.
function withLink(text) {
    const [advice, view] = text.match(/ See --(?:by (\w+)|layout .*)\.$/s) ?? [""];
    const section = view ?? (advice && "field");

    if (!data.tables[section])
        return visible(text);
    return [visible(text.slice(0, -advice.length)), " ", sectionLink(section, "Show")];
}

function hotLine(line) {
    return el("tr", el("td", line.share === null ? "from" : percent(line.share)),
        el("td", visible(line.source ?? "")),
        el("td", el("code", visible((line.text ?? line.label).replaceAll("\t", " ")))));
}

function finding(found) {
    return el("li", el("b", `${found.title}: ${percent(found.share)}`), ` ${visible(found.data)}`,
        el("p", withLink(found.cause)),
        el("table", found.lines.map(hotLine)),
        found.remedies.map(remedy => el("p.remedy", withLink(remedy.text))));
}

function findingCard(findings) {
    return findings.length > 0 && el("div",
        el("ol.card.findings", findings.map(finding)),
        findings.some(found => found.lines.some(line => line.text !== null)) &&
            hint("This page holds the source text of these lines. --no-source leaves it out."));
}

function findingList(sentences) {
    return el("ul.card.findings", sentences.map(text => el("li", titled(text))));
}

function costsOf(parts) {
    return Object.keys(COSTS).filter(cost => parts[cost] > 0);
}

// @parts are percentages of @seconds, or of the accesses if that is null.
function costBar(parts, seconds, width = 100) {
    return el("div.costs", { style: { width: `${width}%` } }, costsOf(parts).map(cost =>
        withTip(el(`i.cost-${cost}`, { style: { flex: parts[cost] } }), () => [
            COSTS[cost], percent(parts[cost]), seconds && time(seconds * parts[cost] / 100),
        ])));
}

function costLegend(costs, figure) {
    return legend(...costs.map(cost => [`cost-${cost}`, `${COSTS[cost]} ${figure(cost)}`]));
}

function verdictCard() {
    const { verdict, time: spent, served, seconds } = data.summary;
    const parts = spent ?? served;

    return verdict && el("div.card.verdict",
        el("p", titled(verdict)),
        parts && costBar(parts, seconds),
        parts && costLegend(costsOf(parts), cost => percent(parts[cost])));
}

function summarySection() {
    const { finding_details: findings, notes } = data.summary;
    const source = eventTotals();

    if (state.object)
        return [hint(objectName(state.object)), el("div.tiles", objectTiles(state.object))];
    return [
        verdictCard(),
        findingCard(findings),
        el("div.tiles", recordingTiles()),
        source.event && hint(`${source.source} (${visible(source.event)}): ${source.measures}`),
        el("div", notes.map(text => hint(visible(text)))),
        el("details", el("summary", "About the samples"), el("dl.overview",
            data.overview.flatMap(([label, text]) => [el("dt", label), el("dd", visible(text))]))),
    ];
}
