// SPDX-License-Identifier: GPL-2.0
// Heat maps of address over time.

const FIRST_MAPS = 3;
// Up to this many bands, empty ones are drawn too, and the address axis is to scale.
const MAX_TO_SCALE = 192;

// The style sheet has the scale, so that it follows the theme and its legend.
function heatColour(level) {
	const stops = 4;
	const stop = Math.min(Math.floor(level * stops), stops - 1);
	const theme = getComputedStyle(document.documentElement);
	const [from, to] = [stop, stop + 1].map(i =>
		theme.getPropertyValue(`--heat-${i}`).match(/\w\w/g).map(part => parseInt(part, 16)));

	return [...from.map((part, i) => part + (to[i] - part) * (level * stops - stop)), 255];
}

// The lines of the picture, lowest address first. A gap stands for any number of empty bands.
function heatLines(map) {
	const size = BigInt(map.band_size);
	const bands = map.bands.map(band => ({
		start: BigInt(band.start),
		cells: band.cells.flatMap(cell => cell < 0 ? Array(-cell).fill(0) : cell),
	}));
	const toScale = (bands.at(-1).start - bands[0].start) / size < MAX_TO_SCALE;
	const lines = [];

	for (const band of bands) {
		let next = lines.length ? lines.at(-1).start + size : band.start;

		for (; toScale && next < band.start; next += size)
			lines.push({ start: next, cells: [] });
		if (next < band.start)
			lines.push({ start: next, end: band.start, cells: [], gap: true });
		lines.push(band);
	}
	return lines;
}

// A logarithmic scale, or one hot cell would hide all the rest.
function paintHeat(lines, columns, hottest) {
	const canvas = el("canvas", { width: columns, height: lines.length, role: "img" });
	const image = new ImageData(columns, lines.length);
	const palette = Array.from({ length: 64 }, (_, i) => heatColour(i / 63));

	lines.forEach((line, y) => {
		for (let x = 0; x < columns; x++) {
			const at = 4 * ((lines.length - 1 - y) * columns + x);
			const level = hottest > 1 ? Math.log(line.cells[x]) / Math.log(Math.max(hottest, 4)) : 0.3;

			if (line.cells[x])
				image.data.set(palette[Math.round(level * 63)], at);
			else if (line.gap && x % 2)
				image.data.set([128, 128, 128, 40], at);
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
	const label = (address, y) => el("span", { style: { bottom: `${100 * y / lines.length}%` } }, hex(address));
	const top = lines.at(-1).start + size;

	return el("div.addresses", { style: { width: `${hex(top).length}ch` } },
		lines.map((line, y) => y % step === 0 && y + step / 2 <= lines.length && label(line.start, y)),
		label(top, lines.length));
}

function heatPicture(map) {
	const lines = heatLines(map);
	const size = BigInt(map.band_size);
	const columns = lines[0].cells.length;
	const span = columns * map.column_ns;
	const hottest = Math.max(...lines.map(line => Math.max(...line.cells)));
	const samples = cell => map.plotted === map.samples ? plural(cell, "sample") :
		`about ${plural(Math.round(cell * map.samples / map.plotted), "sample")}`;
	const canvas = paintHeat(lines, columns, hottest);

	canvas.ariaLabel = "Samples by address and time";
	withTip(canvas, ({ offsetX, offsetY }) => {
		const x = Math.floor(offsetX / canvas.clientWidth * columns);
		const line = lines[lines.length - 1 - Math.floor(offsetY / canvas.clientHeight * lines.length)];

		return line && [
			line.cells[x] ? samples(line.cells[x]) : "no samples",
			`${hex(line.start)} to ${hex(line.end ?? line.start + size)}`,
			`at ${duration(x * map.column_ns, span)}`,
		];
	});
	return [
		el("div.plot", addressAxis(lines, size), canvas,
			el("div.times", [0, 1, 2, 3, 4].map(i => el("span", duration(span * i / 4, span))))),
		el("p.legend",
			el("span", `${bytes(size)} \u00d7 ${duration(map.column_ns, map.column_ns)} a cell` +
				(lines.some(line => line.gap) ? ", gaps cut out" : "")),
			el("span", "fewer", el("i.ramp"), samples(hottest))),
	];
}

function heatCard(map, title, axis) {
	return el("figure.card.heat",
		el("figcaption", el("b", title), el("span.faint", axis), el("span.end", percent(map.percent))),
		map.bands.length ? heatPicture(map) : hint("Too few of the samples are here to draw them."));
}

function heatSection() {
	const physical = sectionOf("heat_phys").rows.find(map =>
		state.object ? !map.all_objects && isSelected(map) : map.all_objects);
	const maps = rowsOf("heat");
	const cards = el("div.cards");
	const more = growing(cards, maps, FIRST_MAPS + !physical, map =>
		heatCard(map, objectLink(map), map.object === null ? "virtual address" : `${map.kind}, by offset`));

	if (physical)
		cards.insertBefore(
			heatCard(physical, "Physical memory", state.object ? "of this object" : "of all objects"),
			cards.children[1] ?? null);
	return [
		cards,
		more,
		!maps.length && hint(sectionOf("heat").total ?
			"This object's map did not fit in the page. Report with --object to see it." : "No samples."),
		unavailable("heat_phys", "No map of physical memory"),
	];
}
