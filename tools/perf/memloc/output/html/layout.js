// SPDX-License-Identifier: GPL-2.0
// Each hot struct as rows of cache lines, with its members coloured by their time.

const FIRST_LAYOUTS = 2;
// Of a struct with more lines, only those that have samples are drawn.
const MAX_LAYOUT_LINES = 16;

// Bit fields and the members of a union share their bytes, and so one box.
function layoutBoxes(layout, fields) {
    const boxes = [];

    for (const member of layout.members.filter(each => each.kind === "member" && each.size)) {
        if (!(member.offset < boxes.at(-1)?.end))
            boxes.push({ start: member.offset, end: 0, members: [] });
        boxes.at(-1).end = Math.max(boxes.at(-1).end, member.offset + member.size);
        boxes.at(-1).members.push(member);
    }
    for (const box of boxes)
        box.share = sum(fields.filter(({ offset }) => offset >= box.start && offset < box.end),
            field => field.share);
    return boxes;
}

function describeBox({ members, start, end, share }) {
    return [
        ...members.slice(0, 6).map(member => member.declaration),
        `bytes ${start} to ${end - 1}`,
        share ? percent(share).t : "no samples",
        members[0].writers > 1 && `written by ${members[0].writers} threads`,
    ];
}

function layoutLine(number, size, boxes, hottest) {
    const first = number * size;

    function part(box) {
        const [from, to] = [Math.max(box.start - first, 0), Math.min(box.end - first, size)];
        const style = {
            "grid-column": `${from + 1} / ${to + 1}`,
            "--share": `${box.share && 8 + 62 * box.share / hottest}%`,
        };

        return withTip(el("span.member", { style },
            box.members.map(member => member.name).join(", ")),
            () => describeBox(box));
    }

    return [
        el("span.mono.faint", String(first)),
        el("div.members", { style: { "grid-template-columns": `repeat(${size}, minmax(0, 1fr))` } },
            boxes.filter(box => box.start < first + size && box.end > first).map(part)),
    ];
}

function layoutCard({ layout, fields, share }) {
    const boxes = layoutBoxes(layout, fields);
    const hottest = Math.max(...boxes.map(box => box.share));
    const lines = layout.lines <= MAX_LAYOUT_LINES ? [...Array(layout.lines).keys()] :
        [...new Set(boxes.filter(box => box.share)
            .map(box => Math.floor(box.start / layout.line_size)))];

    return el("figure.card.layout",
        el("figcaption", el("b", { title: visible(layout.type) }, layout.type),
            el("span.hint",
                `${plural(layout.size, "byte")} in ${plural(layout.lines, "cache line")}`),
            el("span.end", percent(share).t)),
        el("div.struct", lines.map(line =>
            layoutLine(line, Math.min(layout.line_size, layout.size), boxes, hottest))),
        lines.length < layout.lines && hint("Only the lines where a sampled member starts."),
        layout.advice.length > 0 &&
            el("ul.remedies", layout.advice.map(({ text }) => el("li", text))));
}

// The structs that the @rows of fields lie in. Those with advice come first.
function layoutCards(rows) {
    const cards = el("div.cards");
    const layouts = sectionOf("layout").rows.map(layout => {
        const fields = rows.flatMap(row => chosen.event.fields[row.index].holders
            .filter(holder => holder.type === layout.type)
            .map(({ offset }) => ({ offset, share: row.share.n })));

        return { layout, fields, share: sum(fields, field => field.share) };
    }).filter(each => each.share > sum(rows, row => row.share.n) / 100).sort((a, b) =>
        !a.layout.advice.length - !b.layout.advice.length || b.share - a.share);
    const advised = layouts.filter(each => each.layout.advice.length).length;

    return layouts.length > 0 &&
        [cards, growing("layout", cards, layouts, Math.max(FIRST_LAYOUTS, advised), layoutCard)];
}
