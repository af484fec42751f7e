// SPDX-License-Identifier: GPL-2.0
// Heat maps of address over time.

const FIRST_MAPS = 4;
const LONGEST_EMPTY_RUN = 24n;
const MAX_HEAT_LINES = 96;
const MOSTLY_DRAWN = 75;    // percent
const HEAT_WIDTH = 1200;
// The scale spans at least this factor, so that noise does not look like a pattern.
const MIN_CONTRAST = 6;

// The style sheet has the scale, so that it follows the theme and its legend.
function heatPalette() {
    const theme = getComputedStyle(document.documentElement);
    const stops = [0, 1, 2, 3, 4].map(i =>
        theme.getPropertyValue(`--heat-${i}`).match(/\w\w/g).map(part => parseInt(part, 16)));

    return Array.from({ length: 64 }, (_, i) => `rgb(${stops[i >> 4].map((part, channel) =>
        part + (stops[(i >> 4) + 1][channel] - part) * (i % 16) / 15)})`);
}

// Lowest address first. A long run of empty bands becomes one line, a gap.
function heatLines(map, size) {
    const lines = [];

    for (const band of map.bands) {
        const start = BigInt(band.start) / size * size;
        let next = lines.length ? lines.at(-1).start + size : start;

        if (start - next > LONGEST_EMPTY_RUN * size) {
            lines.push({ start: next, end: start, cells: [] });
            next = start;
        }
        for (; next <= start; next += size)
            lines.push({ start: next, cells: [] });
        band.cells.split(",").forEach((text, x) => {
            const [points, line] = text.split(":").map(Number);
            const { cells } = lines.at(-1), old = cells[x] ?? { points: 0 };

            if (points)
                cells[x] = { points: old.points + points, line: old.points > points ? old.line :
                    line };
        });
    }
    return lines;
}

// Empty bands take room too: join bands until the lines fit.
function heatGrid(map) {
    for (let size = BigInt(map.band_size); ; size *= 2n) {
        const lines = heatLines(map, size);

        if (lines.length <= MAX_HEAT_LINES)
            return { lines, size };
    }
}

// A logarithmic scale, or one hot cell would hide all the rest.
function paintHeat(lines, coolest, hottest) {
    const canvas = el("canvas", { width: HEAT_WIDTH, height: lines.length, role: "img",
        ariaLabel: "Samples by address and time" });
    const [context, palette] = [canvas.getContext("2d"), heatPalette()];
    const edges = EDGES.map(edge => Math.round(HEAT_WIDTH * edge / RUN_NS));

    lines.forEach((line, y) => {
        context.fillStyle = "#80808050";
        if (line.end)
            context.fillRect(0, lines.length - 1 - y, HEAT_WIDTH, 1);
        line.cells.forEach(({ points }, x) => {
            context.fillStyle =
                palette[Math.round(63 * Math.log(points / coolest) / Math.log(hottest / coolest))];
            context.fillRect(edges[x], lines.length - 1 - y, edges[x + 1] - edges[x], 1);
        });
    });
    return canvas;
}

// Each label is at the lower edge of its line. In one piece of memory they count from its start.
function addressAxis(lines, size, isOnePiece) {
    const step = 2 ** Math.max(Math.ceil(Math.log2(lines.length / 5)), 0);
    const words = at => isOnePiece ? `+${bytes(at - lines[0].start)}` : hex(at);
    const label = (at, y) =>
        el("span", { style: { bottom: `${100 * y / lines.length}%` } }, words(at));
    const top = lines.at(-1).start + size;

    return el("div.addresses", { style: { width: `${Math.max(words(top).length, 5)}ch` } },
        lines.map((line, y) =>
            y % step === 0 && y + step / 2 <= lines.length && label(line.start, y)),
        label(top, lines.length));
}

// @facts are those that the map is of.
function heatCard(map, facts, title, about) {
    const { lines, size } = map.grid ??= heatGrid(map);
    const points = lines.flatMap(line => line.cells).map(cell => cell.points);
    const coolest = Math.min(...points), hottest = Math.max(...points, coolest * MIN_CONTRAST);
    const scale = sum(chosen.event.facts, fact => fact.samples) / chosen.event.plotted;
    const samples = n => (scale > 1 ? "about " : "") + plural(Math.round(n * scale), "sample");
    const drawn = 100 * scale * sum(points) / sum(facts, fact => fact.samples);
    const isOnePiece = !lines.some(line => line.end);
    const chart =
        el("div.chart", paintHeat(lines, coolest, hottest), setVeil(el("i.veil"), chosen.span));

    withTip(chart, (right, down) => {
        const line = lines[lines.length - 1 - Math.floor(down * lines.length)];
        const x = columnAt(right * RUN_NS), cell = line?.cells[x];

        return line && [
            cell ? samples(cell.points) : "no samples",
            cell?.line >= 0 && drawLine(cell.line),
            `${hex(line.start)} to ${hex(line.end ?? line.start + size)}`,
            spanWords([x, x + 1]),
        ];
    });
    return el("figure.card.heat",
        el("figcaption", el("b", title), el("span.hint", about)),
        el("div.plot", addressAxis(lines, size, isOnePiece), chart, timeAxis(6)),
        el("p.legend",
            el("span", `${bytes(size)} a row, ` +
                (isOnePiece ? `from ${hex(lines[0].start)}` : "grey for a gap")),
            el("span.end", count(coolest * scale), el("i.ramp"), samples(hottest))),
        drawn < MOSTLY_DRAWN &&
            hint(`Only ${fixed(drawn, 0)}% of the samples have an exact address, and are drawn.`));
}

function whyNoMap(owner) {
    return RUN_NS <= 1 ? "Not available: it needs each sample's time. Record with: --timestamp" :
        owner?.index > 0 ?
            "Its samples have no exact address, or its map did not fit in the page." :
            "No sample has an exact address.";
}

function heatSection() {
    const cards = el("div.cards");
    const rows = rankedSubjects().filter(({ subject }) =>
        subject.heat && (chosen.subject ? subject === chosen.subject : !subject.pooled));
    const first = Math.min(rows.filter(row => row.share.n >= LISTED_PERCENT).length, FIRST_MAPS);

    return {
        id: "heat", label: "Heat maps", title: "Address over time", why: whyNoMap(chosen.subject),
        about: "A diagonal is a sweep, a level line a hot spot, and an even field random access.",
        content: rows.length > 0 &&
            [cards, growing("heat", cards, rows, first || 1, ({ subject }) =>
            heatCard(subject.heat, factsOf(subject),
                chosen.subject ? subject.name : subjectLink(subject), subject.about))],
    };
}

function physicalHeatSection() {
    const map = (chosen.subject ?? chosen.event).physical_heat;

    return {
        id: "heat_phys", title: "Physical address over time",
        why: data.summary.unavailable.phys ? whyEmpty("phys") : whyNoMap(chosen.subject),
        content: map &&
            heatCard(map, chosenFacts(), chosen.subject?.name ?? "All data", "by physical address"),
    };
}
