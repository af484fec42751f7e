// SPDX-License-Identifier: GPL-2.0
// Pictures of who touches what: processes by shared page, and threads by byte of a line.

const MAX_PAGES = 64;
const MAX_PAGES_OF_ONE = 48;    // while other objects have shared pages too
const MAX_PROCESSES = 24;
const MAX_THREADS = 12;
const FIRST_LINES = 2;

const VERDICTS = {
    false: ["False sharing", "Threads use different bytes: give each its own line."],
    true: ["True sharing", "Threads contend for the same bytes."],
    read: ["Read only", "No write was sampled."],
};

function accessKind(uses) {
    return uses.some(use => use.access?.includes("store")) ? "write" :
        uses.some(use => use.access) ? "read" : "touch";
}

function accessLegend(uses, more) {
    const words = { write: "writes", read: "only reads", touch: "the event does not say which" };
    const kinds = new Set(uses.map(use => accessKind([use])));

    return legend(...Object.entries(words).filter(([kind]) => kinds.has(kind))
        .map(([kind, text]) => [el(`i.${kind}`), text]), [null, more]);
}

function who(comm, id) {
    return el("span.who", comm ?? "unknown", " ", el("span.faint", String(id)));
}

function slot(uses, size, describe) {
    if (!uses.length)
        return el("span.slot");

    const mark = el(`i.${accessKind(uses)}`, { style: { "--size": `${size}px` } });

    return withTip(el("span.slot", mark), describe);
}

function grid(kind, columns, ...cells) {
    return el("div.scroll", el(`div.grid.${kind}`,
        { style: { "grid-template-columns": `max-content ${columns}` } }, ...cells));
}

// The hottest pages, in groups by object and in order of offset.
function hottestSharedPages(rows) {
    const byObject = groupBy(rows, row => row.object_id);
    const offered = new Set(byObject.flatMap(pages =>
        byObject.length > 1 ? pages.slice(0, MAX_PAGES_OF_ONE) : pages));

    return groupBy(rows.filter(row => offered.has(row)).slice(0, MAX_PAGES), row => row.object_id)
        .map(pages => pages.sort((a, b) => Number(BigInt(a.offset ?? 0) - BigInt(b.offset ?? 0))));
}

function sharingPicture(rows) {
    const groups = hottestSharedPages(rows);
    const pages = groups.flat();
    const users = pages.flatMap(page => page.users);
    const processes = groupBy(users, user => user.pid).sort((a, b) => b.length - a.length);
    const shown = processes.slice(0, MAX_PROCESSES).map(uses => uses[0])
        .sort((a, b) => a.pid - b.pid);
    const hottest = Math.max(...pages.map(page => page.samples));

    function bar(page) {
        const height = `${Math.max(100 * page.samples / hottest, 4)}%`;

        return withTip(el("span.bar", { style: { "--share": height } }),
            () => [plural(page.samples, "sample"), `${objectName(page)} + ${page.offset}`]);
    }

    function use(process, page) {
        const uses = page.users.filter(user => user.pid === process.pid);

        return slot(uses, 9, () => [
            `${process.comm ?? ""} ${process.pid}: ${uses[0].access ?? "access"}`,
            `${objectName(page)} + ${page.offset}`,
            `mapped at ${uses[0].addresses.join(", ")}`,
        ]);
    }

    return el("figure.card.sharing",
        el("figcaption", el("b", "Who shares what"), el("span.hint",
            `the hottest ${plural(pages.length, "page")} and ` +
            (shown.length < processes.length ? `${shown.length} of ` : "") +
            `their ${processes.length} processes`)),
        grid("pages", `repeat(${pages.length}, minmax(11px, ${pages.length > 8 ? 48 : 120}px))`,
            el("span"),
            groups.map(group => el("span.group",
                { style: { "grid-column": `span ${group.length}` } },
                objectLink(group[0]))),
            el("span.who.faint", "samples"),
            pages.map(bar),
            shown.flatMap(process =>
                [who(process.comm, process.pid), ...pages.map(page => use(process, page))])),
        accessLegend(users, "Each column is a page."));
}

function describeAccess(access) {
    const variable = access.symbol && `, ${access.symbol}+${access.symbol_offset}`;

    return `${plural(access.samples, "sample")}: ${access.access ?? "access"} in ${access.code}` +
        (access.source ? ` (${access.source})` : "") + (variable ?? "");
}

function sumOfSamples(items) {
    return sum(items, item => item.samples);
}

function lineMap(line) {
    const size = data.summary.line_size.n;
    const offsets = Array.from({ length: size }, (_, byte) => byte);
    const threads = groupBy(line.accesses, access => access.tid);
    const shown = threads.slice(0, MAX_THREADS).sort((a, b) => a[0].tid - b[0].tid);
    const marks = groupBy(line.accesses, access => `${access.tid} ${access.byte}`);
    const hottest = Math.max(...marks.map(sumOfSamples));
    const [verdict, meaning] = VERDICTS[line.sharing] ?? ["Unknown", line.why_unknown];

    function byteOf(accesses, byte) {
        const here = accesses.filter(access => access.byte === byte);
        const node = slot(here, 5 + 8 * Math.sqrt(sumOfSamples(here) / hottest), () => [
            `Byte ${byte}, thread ${accesses[0].tid}`,
            ...here.slice(0, 6).map(describeAccess),
        ]);

        node.classList.toggle("word", byte % 8 === 0);
        return node;
    }

    return el("figure.card.cache-line",
        el("figcaption",
            el(`span.badge.${line.sharing}`, { title: meaning }, verdict),
            el("b", rowLink(line, line.symbol ?? line.block ?? objectName(line))),
            line.offset && el("span.mono.faint", `+${line.offset}`),
            el("span.end", line.share.t)),
        grid("bytes", `repeat(${size}, minmax(4px, 1fr))`,
            el("span.who.faint", "byte"),
            offsets.filter(byte => byte % 8 === 0).map(byte => el("span.ruler", byte)),
            shown.flatMap(accesses => [
                who(accesses[0].comm, accesses[0].tid),
                ...offsets.map(byte => byteOf(accesses, byte)),
            ])),
        !line.sharing && hint(meaning),
        line.threads > shown.length &&
            hint(`The busiest ${shown.length} of ${line.threads} threads.`));
}

function lineMaps(lines) {
    const cards = el("div.cards");

    return [
        accessLegend(lines.flatMap(line => line.accesses),
            "A mark is at an access's first byte, and grows with its samples."),
        cards,
        growing("maps", cards, lines, FIRST_LINES, lineMap),
    ];
}
