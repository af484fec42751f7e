// SPDX-License-Identifier: GPL-2.0
// Each hot struct as rows of cache lines, with its members coloured by their time.

const FIRST_LAYOUTS = 2;
// Of a struct with more lines, only those that have samples are drawn.
const MAX_LAYOUT_LINES = 16;

// Bit fields and the members of a union share their bytes, and so one box.
function layoutBoxes(layout) {
    const boxes = [];

    for (const member of layout.members.filter(each => each.kind === "member" && each.size)) {
        if (!(member.offset < boxes.at(-1)?.end))
            boxes.push({ start: member.offset, end: 0, members: [] });
        boxes.at(-1).end = Math.max(boxes.at(-1).end, member.offset + member.size);
        boxes.at(-1).members.push(member);
    }
    for (const box of boxes)
        box.share = box.members.reduce((sum, member) => sum + (member.share ?? 0), 0);
    return boxes;
}

function describeMember(member) {
    return [
        visible(member.declaration),
        `bytes ${member.offset} to ${member.offset + member.size - 1}`,
        !member.samples ? "no samples" : [
            percent(member.share), member.seconds && time(member.seconds),
            member.writers && plural(member.writers, "writing thread"),
        ].filter(Boolean).join(", "),
    ];
}

function layoutLine(number, size, boxes, hottest) {
    const first = number * size;

    function part(box) {
        const [from, to] = [Math.max(box.start - first, 0), Math.min(box.end - first, size)];
        const style = {
            "grid-column": `${from + 1} / ${to + 1}`,
            "--share": `${box.share && 15 + 65 * box.share / hottest}%`,
        };

        return withTip(el("span.member", { style },
            box.members.map(member => visible(member.name ?? "")).join(", ")),
        () => box.members.slice(0, 6).flatMap(describeMember));
    }

    return [
        el("span.mono.faint", String(first)),
        el("div.members", { style: { "grid-template-columns": `repeat(${size}, minmax(0, 1fr))` } },
            boxes.filter(box => box.start < first + size && box.end > first).map(part)),
    ];
}

function layoutCard(layout) {
    const boxes = layoutBoxes(layout);
    const hottest = Math.max(...boxes.map(box => box.share));
    const lines = layout.lines <= MAX_LAYOUT_LINES ? [...Array(layout.lines).keys()] :
        [...new Set(boxes.filter(box => box.share)
            .map(box => Math.floor(box.start / layout.line_size)))];

    return el("figure.card.layout",
        el("figcaption", el("b", visible(layout.type)),
            el("span.faint", `${bytes(layout.size)} in ${plural(layout.lines, "cache line")}`),
            el("span.end", percent(layout.share))),
        el("div.struct", lines.flatMap(line => layoutLine(line, layout.line_size, boxes, hottest))),
        lines.length < layout.lines && hint("Only the lines where a sampled member starts."),
        layout.advice.map(advice => el("p", visible(advice.text))));
}

function layoutCards() {
    const layouts = rowsOf("layout");
    const cards = el("div.cards");

    return layouts.length > 0 && el("div.stack",
        el("p.legend", el("span", "A member's time: none", el("i.loss"), "the most"),
            el("span", "Each row is a cache line, if the struct starts at one.")),
        cards,
        growing(cards, layouts, FIRST_LAYOUTS, layoutCard));
}
