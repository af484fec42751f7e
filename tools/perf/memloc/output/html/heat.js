// SPDX-License-Identifier: GPL-2.0
// Heat maps of address over time.

const FIRST_MAPS = 3;
const LONGEST_EMPTY_RUN = 24n;
// The scale spans at least this factor, so that noise does not look like a pattern.
const MIN_CONTRAST = 6;

// The style sheet has the scale, so that it follows the theme and its legend.
function heatColour(level) {
    const stops = 4;
    const stop = Math.min(Math.floor(level * stops), stops - 1);
    const theme = getComputedStyle(document.documentElement);
    const [from, to] = [stop, stop + 1].map(i =>
        theme.getPropertyValue(`--heat-${i}`).match(/\w\w/g).map(part => parseInt(part, 16)));

    return [...from.map((part, i) => part + (to[i] - part) * (level * stops - stop)), 255];
}

// Lowest address first. A long run of empty bands becomes one line, a gap.
function heatLines(map, size) {
    const lines = [];

    for (const band of map.bands) {
        const start = BigInt(band.start) / size * size;
        const cells = band.cells.flatMap(cell => cell < 0 ? Array(-cell).fill(0) : cell);
        const line = at => ({ start: at, cells: Array(cells.length).fill(0) });
        let next = lines.length ? lines.at(-1).start + size : start;

        if (start - next > LONGEST_EMPTY_RUN * size) {
            lines.push({ ...line(next), end: start, gap: true });
            next = start;
        }
        for (; next <= start; next += size)
            lines.push(line(next));
        cells.forEach((cell, x) => lines.at(-1).cells[x] += cell);
    }
    return lines;
}

// Empty bands take room too: join bands until there are no more lines than columns.
function heatGrid(map) {
    for (let size = BigInt(map.band_size); ; size *= 2n) {
        const lines = heatLines(map, size);

        if (lines.length <= lines[0].cells.length)
            return { lines, size };
    }
}

// A logarithmic scale, or one hot cell would hide all the rest.
function paintHeat(lines, columns, coolest, hottest) {
    const canvas = el("canvas", { width: columns, height: lines.length, role: "img" });
    const image = new ImageData(columns, lines.length);
    const palette = Array.from({ length: 64 }, (_, i) => heatColour(i / 63));

    lines.forEach((line, y) => {
        for (let x = 0; x < columns; x++) {
            const at = 4 * ((lines.length - 1 - y) * columns + x);
            const level = Math.log(line.cells[x] / coolest) / Math.log(hottest / coolest);

            if (line.cells[x])
                image.data.set(palette[Math.round(level * 63)], at);
            else if (line.gap)
                image.data.set([128, 128, 128, 90], at);
        }
    });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
}

function duration(ns, span) {
    const [unit, scale] = span >= 1e9 ? ["s", 1e9] : span >= 1e6 ? ["ms", 1e6] : ["\u00b5s", 1e3];

    return `${Number((ns / scale).toPrecision(3))} ${unit}`;
}

// Each label is at the lower edge of its line; the last is at the top of the picture.
function addressAxis(lines, size) {
    const step = 2 ** Math.max(Math.ceil(Math.log2(lines.length / 5)), 0);
    const label = (address, y) =>
        el("span", { style: { bottom: `${100 * y / lines.length}%` } }, hex(address));
    const top = lines.at(-1).start + size;

    return el("div.addresses", { style: { width: `${hex(top).length}ch` } },
        lines.map((line, y) => y % step === 0 && y + step / 2 <= lines.length &&
            label(line.start, y)),
        label(top, lines.length));
}

function timeAxis(span) {
    const unit = 10 ** Math.floor(Math.log10(span / 5));
    const step = [1, 2, 5, 10].map(factor => factor * unit).find(each => span / each <= 7);

    return el("div.times", Array.from({ length: Math.ceil(0.96 * span / step) }, (_, i) =>
        el("span", { style: { left: `${100 * i * step / span}%` } }, duration(i * step, span))));
}

function heatPicture(map) {
    const { lines, size } = heatGrid(map);
    const columns = lines[0].cells.length;
    const span = columns * map.column_ns;
    const counts = lines.flatMap(line => line.cells).filter(Boolean);
    const coolest = Math.min(...counts);
    const hottest = Math.max(...counts, coolest * MIN_CONTRAST);
    const samples = cell => map.plotted === map.samples ? plural(cell, "sample") :
        `about ${plural(Math.round(cell * map.samples / map.plotted), "sample")}`;
    const canvas = paintHeat(lines, columns, coolest, hottest);

    canvas.ariaLabel = "Samples by address and time";
    withTip(canvas, ({ offsetX, offsetY }) => {
        const x = Math.floor(offsetX / canvas.clientWidth * columns);
        const y = Math.floor(offsetY / canvas.clientHeight * lines.length);
        const line = lines[lines.length - 1 - y];

        return line && [
            line.cells[x] ? samples(line.cells[x]) : "no samples",
            `${hex(line.start)} to ${hex(line.end ?? line.start + size)}`,
            `at ${duration(x * map.column_ns, span)}`,
        ];
    });
    return [
        el("div.plot", addressAxis(lines, size), canvas, timeAxis(span)),
        el("p.legend",
            el("span", `${bytes(size)} \u00d7 ${duration(map.column_ns, map.column_ns)} a cell` +
                (lines.some(line => line.gap) ? ", grey: gaps" : "")),
            el("span", count(Math.round(coolest * map.samples / map.plotted)), el("i.ramp"),
                samples(hottest))),
    ];
}

function heatCard(map, title, axis) {
    return el("figure.card.heat",
        el("figcaption", el("b", title), el("span.faint", axis),
            el("span.end", percent(map.share))),
        map.bands.length ? heatPicture(map) :
            hint("Too few of the samples are here to draw them."));
}

function heatSection() {
    const physical = sectionOf("heat_phys").rows.find(map =>
        state.object ? !map.all_objects && isSelected(map) : map.all_objects);
    const sites = state.object ? [] : sectionOf("heat_alloc").rows;
    const maps = [...sites, ...rowsOf("heat")].sort((a, b) => b.samples - a.samples);
    const cards = el("div.cards");
    const more = growing(cards, maps, FIRST_MAPS + !physical, map => map.site ?
        heatCard(map, visible(map.site), "virtual address") :
        heatCard(map, objectLink(map), map.object === null ? "virtual address" : "by offset"));

    if (physical)
        cards.insertBefore(
            heatCard(physical, "Physical memory",
                state.object ? "of this object" : "of all objects"),
            cards.children[1] ?? null);
    return [
        cards,
        more,
        !maps.length && hint(sectionOf("heat").total ?
            "This object's map did not fit in the page. Report with --object to see it." :
            "No samples."),
        unavailable("heat_phys", "No map of physical memory"),
    ];
}
