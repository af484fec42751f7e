// SPDX-License-Identifier: GPL-2.0
// The top of the page: the verdict, and the time by its kind from the start of the run to the end.

const SVG = "http://www.w3.org/2000/svg";
const DRAG_PIXELS = 4;

// The column that the arrow keys are at, and where they were when Shift went down.
const cursor = { at: 0, anchor: null };

function spanWords([from, to]) {
    return `${moment(START + EDGES[from]).split(" ")[0]} to ${moment(START + EDGES[to])}`;
}

function across(x) {
    return `${100 * EDGES[x] / RUN_NS}%`;
}

function timeAxis(most) {
    const unit = 10 ** Math.floor(Math.log10(RUN_NS / most));
    const step = [1, 2, 5, 10].map(factor => factor * unit).find(each => RUN_NS / each <= most);
    // The first sample comes a little after the start.
    const first = Math.ceil((START - RUN_NS / 100) / step);

    return el("div.times", Array.from({ length: most + 1 }, (_, i) => Math.max(first + i, 0) * step)
        .filter(at => at - START < 0.96 * RUN_NS).map(at =>
            el("span", { style: { left: `${Math.max(100 * (at - START) / RUN_NS, 0)}%` } },
                moment(at))));
}

// Veils what lies outside @span in a picture whose width is the run.
function setVeil(node, span) {
    node.hidden = !span;
    if (span)
        node.style.inset = `0 calc(100% - ${across(span[1])}) 0 ${across(span[0])}`;
    return node;
}

// A stacked area for each kind of the chosen data's time, in front of that of all data.
function timeChart(columns) {
    const rate = (period, x) => period / Math.max(EDGES[x + 1] - EDGES[x], 1);
    const all = columns.map((_, x) => rate(total(chosen.event.facts, [x, x + 1]).period, x));
    // A short phase has a narrow column, where one sample more or less would set the scale.
    const top = Math.max(...all.filter((_, x) =>
        3 * NR_COLUMNS * (EDGES[x + 1] - EDGES[x]) > RUN_NS));
    const svg = document.createElementNS(SVG, "svg");

    function area(heights, fill) {
        const path = svg.appendChild(document.createElementNS(SVG, "path"));

        path.style.fill = fill;
        path.setAttribute("d", `M0 100${heights.map((height, x) =>
            `V${100 - 100 * height / top}H${1000 * EDGES[x + 1] / RUN_NS}`).join("")}V100Z`);
    }

    svg.setAttribute("viewBox", "0 0 1000 100");
    svg.setAttribute("preserveAspectRatio", "none");
    area(all, "var(--rule)");
    if (!columns.some(column => sum(column.costs)))
        area(columns.map((column, x) => rate(column.period, x)), "var(--accent)");
    for (const [place, cost] of [...COST_ORDER.entries()].reverse()) {
        if (columns.some(column => column.costs[cost]))
            area(columns.map((column, x) =>
                rate(sum(COST_ORDER.slice(0, place + 1), i => column.costs[i]), x)),
            costColour(COSTS[cost].name, place));
    }
    return { svg, top };
}

function describeColumn(column, x) {
    const [busiest] = groupBy(column.facts, fact => fact.func)
        .map(facts => total(facts, [x, x + 1])).sort((a, b) => b.period - a.period);
    const cpus = column.period / (EDGES[x + 1] - EDGES[x]);

    return !column.period ? [spanWords([x, x + 1]), "no samples"] : [
        spanWords([x, x + 1]) + (chosen.event.timed ? `, on ${fixed(cpus, 1)} CPUs` : ""),
        `most of all in ${functionName(busiest.facts[0].func)}`,
        costLegend(namedCosts(column.costs)),
    ];
}

function listenToDrags(plot, veil) {
    let start = null;

    function spanTo({ clientX }) {
        const { x, width } = plot.getBoundingClientRect();
        const [from, to] = [start, clientX].map(at => columnAt(RUN_NS * (at - x) / width));

        return [Math.min(from, to), Math.max(from, to) + 1];
    }

    plot.onpointerdown = event => {
        start = event.button ? null : event.clientX;
        plot.setPointerCapture(event.pointerId);
    };
    plot.onpointermove = event => start !== null && setVeil(veil, spanTo(event));
    plot.onpointercancel = () => redraw();
    plot.onpointerup = event => {
        if (start !== null && Math.abs(event.clientX - start) >= DRAG_PIXELS)
            choose(spanChoice(spanTo(event)));
        else if (start !== null && chosen.span)
            choose(spanChoice(null));
        start = null;
        setVeil(veil, chosen.span);
    };
}

function listenToKeys(plot, mark, columns) {
    function showCursor() {
        const { x, bottom } = mark.getBoundingClientRect();

        showTip(describeColumn(columns[cursor.at], cursor.at), x, bottom);
    }

    setVeil(mark, [cursor.at, cursor.at + 1]);
    plot.onblur = () => showTip(null);
    plot.onkeydown = event => {
        const stride = Math.ceil(NR_COLUMNS / 10);
        const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -stride, PageDown: stride,
            Home: -NR_COLUMNS, End: NR_COLUMNS }[event.key];
        const goesOn = cursor.anchor !== null && address.has("time");

        if (!step || event.altKey)
            return;
        event.preventDefault();
        cursor.anchor = !event.shiftKey ? null : goesOn ? cursor.anchor : cursor.at;
        cursor.at = Math.min(Math.max(cursor.at + step, 0), NR_COLUMNS - 1);
        setVeil(mark, [cursor.at, cursor.at + 1]);
        if (!event.shiftKey)
            return showCursor();
        // One stretch of keys is one step in the history.
        (goesOn ? adjust : choose)(spanChoice(
            [Math.min(cursor.anchor, cursor.at), Math.max(cursor.anchor, cursor.at) + 1]));
    };
}

function phaseVerdict({ verdict: title, waiting_percent: lost, waiting_range: range, limit }) {
    return title &&
        `${title}: about ${fixed(lost.n, 0)}% (${range[0].n} to ${range[1].n}) of its ` +
        `CPU time is spent waiting for memory${limit ? `, on ${limit}` : ""}.`;
}

function phaseButton(phase) {
    const isChosen = phase.phase === chosen.phase?.phase;

    return withTip(el("button.phase", {
        key: `phase ${phase.phase}`,
        ariaPressed: isChosen,
        style: { flex: EDGES[phase.span[1]] - EDGES[phase.span[0]] },
        onclick: () => choose({ phase: isChosen ? null : phase.phase, time: null }),
    }, el("b", phase.phase), " ", phase.function), () =>
        [`Phase ${phase.phase}, ${spanWords(phase.span)}`, phaseVerdict(phase),
            `most of all in ${phase.function}`]);
}

function timeline(columns) {
    const [veil, mark] = [setVeil(el("i.veil"), chosen.span), el("i.cursor")];
    const { svg, top } = timeChart(columns);
    const plot = el("div.chart", { tabIndex: 0, key: "timeline", role: "group",
        ariaLabel: "Timeline. The arrow keys move, and with Shift choose a span." },
    svg, veil, mark);

    withTip(plot, x => describeColumn(columns[columnAt(x * RUN_NS)], columnAt(x * RUN_NS)));
    listenToDrags(plot, veil);
    listenToKeys(plot, mark, columns);
    return el("div.timeline",
        PHASES.length > 0 && roving(el("div.phases", { role: "toolbar", ariaLabel: "Phases" },
            PHASES.map(phaseButton)), "button"),
        plot, timeAxis(10),
        el("div.caption.hint",
            chosen.event.timed ?
                `The height is how many CPUs were busy, up to about ${fixed(top, +(top < 0.95))}.` :
                "The height is how often the event came.",
            el("span.end.mouse", "Drag to choose a span."),
            el("span.end.keys", "The arrow keys move, and with Shift choose a span.")));
}

// "Title: the rest" gets a bold title.
function titled(text) {
    const [, title, rest] = text.match(/^([\w -]+:)?(.*)$/s);

    return [title && el("b", title), rest];
}

function verdict(text, scope) {
    const [, title, rest] = text.match(/^(?:([\w -]+): )?(.*)$/s);

    return el("div.verdict",
        el("div.caption", title && el("h2", title), scope && el("span.scope", scope)),
        el("p", rest.replace(/^./, first => first.toUpperCase())));
}

// What the page is narrowed to, in figures.
function choiceWords(chosenTotal) {
    const { subject, phase, span, event } = chosen;
    const when = span && (phase ? `Phase ${phase.phase} (${spanWords(span)})` : spanWords(span));
    const amount = event.timed ? `${chosenTotal.seconds.t} s of CPU time` :
        plural(Math.round(chosenTotal.samples), "sample");

    return [when, subject?.name].filter(Boolean).join(", ") + `: ${amount}`;
}

// Each phase is judged on its own, so the chart can have a kind of time that the whole run lacks.
function chartLegend(costs, columns) {
    const inChart = COSTS.map((_, i) => sum(columns, column => column.costs[i]));
    const node = costLegend(namedCosts(costs));
    const named = costMarks(namedCosts(costs)).filter(part => part.share >= 0.5);

    node.append(...costMarks(namedCosts(inChart))
        .filter(({ name, share }) => share >= 2 && !named.some(part => part.name === name))
        .map(({ mark, name }) => el("span", mark, `${name} in some phases`)));
    return node;
}

function summarySection() {
    const facts = chosenFacts(), chosenTotal = total(facts);
    const columns = EDGES.slice(1).map((_, x) => total(facts, [x, x + 1]));
    const hasTime = RUN_NS > 1 && chosen.event.facts.length > 0;

    return el("section", { id: "summary", tabIndex: -1 },
        chosen.phase?.verdict ? verdict(phaseVerdict(chosen.phase), `Phase ${chosen.phase.phase}`) :
            data.summary.verdict &&
                verdict(data.summary.verdict, (chosen.span || chosen.subject) && "The whole run"),
        chosen.event.facts.length > 0 && el("div.card",
            el("div.caption",
                el("b", chosen.subject || chosen.span ? choiceWords(chosenTotal) :
                    chosen.event.timed ? "Where the time goes" :
                        `Samples of ${chosen.event.event}`),
                chartLegend(chosenTotal.costs, hasTime && !chosen.span ? columns : [])),
            hasTime && timeline(columns)));
}
