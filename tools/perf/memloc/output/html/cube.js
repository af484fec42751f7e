// SPDX-License-Identifier: GPL-2.0
// The cube of report/cube.h, and its sums for the chosen data and span of time.

const { costs: COSTS = [], patterns: PATTERNS, edges: EDGES = [0, 0], start: START } =
    data.cube ?? {};
const NR_COLUMNS = EDGES.length - 1;
const RUN_NS = EDGES.at(-1);

// What faster memory could save comes first, the farthest first.
const COST_ORDER = [...COSTS.keys()].sort((a, b) =>
    COSTS[b].lost - COSTS[a].lost || (COSTS[a].lost ? b - a : a - b));

// Each with its columns. A run of one phase has none to choose.
const PHASES = !data.cube?.phases.at(-1) ? [] :
    data.summary.phases.slice(0, data.cube.phases.at(-1) + 1).map((phase, i) =>
        ({ ...phase, span: [data.cube.phases.indexOf(i), data.cube.phases.lastIndexOf(i) + 1] }));

// The event that the findings are about comes first, or else the one with the most addresses.
const EVENTS = (data.cube?.events ?? []).map(event =>
    ({ ...data.summary.events.find(each => each.event === event.event), ...event }))
    .filter((event, _, all) => event.with_address || !all.some(each => each.with_address))
    .sort((a, b) => b.timed - a.timed || b.with_address - a.with_address);
const NO_EVENT = { subjects: [], facts: [], stacks: [], lines: [] };

// What the address stands for. @span is the first column, and the one after the last.
const chosen = { event: NO_EVENT, subject: null, phase: null, span: null, whole: 0 };

function unpackFact(text) {
    const [key, counts, points, costs, ...mixes] =
        text.split(";").map(part => part.split(",").map(Number));
    const [subject, pooled, pattern, line, caller, func, field, call] = key;
    const [samples, period, weight, weighed] = counts;
    const plotted = sum(points);

    return {
        subject, pooled, line, caller, func, field, pattern, call, samples, period, weight, weighed,
        costs: COSTS.map((_, i) => costs[i] ?? 0),
        // What its time is spent on in each phase, as parts of 1.
        mixes: mixes.map(mix => sum(mix) && COSTS.map((_, i) => (mix[i] ?? 0) / sum(mix))),
        // Of a long recording only some samples have a time, so a small fact may have none.
        parts: points.slice(0, NR_COLUMNS).map((each, x) =>
            plotted ? each / plotted : (EDGES[x + 1] - EDGES[x]) / RUN_NS),
    };
}

// Namesakes are told apart by the line that allocates them, or else by number.
function nameSubjects(subjects) {
    subjects.forEach((subject, index) => {
        subject.index = index;
        subject.found = data.summary.finding_details[subject.finding - 1];
        subject.data = subject.found?.data ?? subject.data;
        subject.name = subject.pooled ? subject.found.title :
            (subject.on_heap && subject.found?.variable || subject.name).replace(/^\/.{20,}\/(?=.)/,
                "");
        // What the heading says besides the name.
        subject.about = subject.data.startsWith(subject.name) ?
            subject.data.slice(subject.name.length).replace(/^[:,] /, "") : subject.data;
    });
    for (const [, ...later] of groupBy(subjects, subject => subject.name))
        later.forEach(subject =>
            subject.name += subject.sites[0]?.replace(/^(\S*).*/s, " ($1)") ?? "");
    for (const [, ...later] of groupBy(subjects, subject => subject.name))
        later.forEach((subject, i) => subject.name += ` #${i + 2}`);
}

for (const event of EVENTS) {
    event.facts = event.facts.map(unpackFact);
    event.stacks = event.stacks.map(unpackFact);
    nameSubjects(event.subjects);
}

function columnAt(ns) {
    return Math.min(Math.max(EDGES.findLastIndex(edge => edge <= ns), 0), NR_COLUMNS - 1);
}

function nearestEdge(ns) {
    const x = columnAt(ns);

    return ns - EDGES[x] < EDGES[x + 1] - ns ? x : x + 1;
}

function spanChoice(span) {
    return { phase: null,
        time: span && span.map(x => Number(((START + EDGES[x]) / 1e9).toPrecision(6))).join() };
}

function readChoice() {
    const [from, to] =
        (address.get("time") ?? "").split(",").map(time => nearestEdge(1e9 * time - START));

    chosen.event =
        EVENTS.find(each => each.event === address.get("event")) ?? EVENTS[0] ?? NO_EVENT;
    chosen.subject = chosen.event.subjects[Number(address.get("data")) - 1] ?? null;
    chosen.phase = PHASES[Number(address.get("phase")) - 1] ?? null;
    chosen.span = chosen.phase?.span ?? (from < to ? [from, to] : null);
    // As with --time and --object, a span changes what a share is of, and choosing data does not.
    chosen.whole = chosen.event.period * (!chosen.span ? 1 :
        total(chosen.event.facts).period / total(chosen.event.facts, null).period);
}

function isOf(subject, fact) {
    return !subject || (subject.pooled ? fact.pooled >> subject.index & 1 :
        fact.subject === subject.index);
}

function chosenFacts(all = chosen.event.facts) {
    return all.filter(fact => isOf(chosen.subject, fact));
}

// The sum of @facts within @span, with the fields that a row of the text report has.
function total(facts, span = chosen.span) {
    const row = { facts, samples: 0, period: 0, weight: 0, weighed: 0, costs: COSTS.map(() => 0) };
    const share = period => percent(100 * period / chosen.whole);

    function add(fact, part, mix) {
        row.samples += part * fact.samples;
        row.period += part * fact.period;
        row.weight += part * fact.weight;
        row.weighed += part * fact.weighed;
        for (let i = 0; i < COSTS.length; i++)
            row.costs[i] += part * (mix ? mix[i] * fact.period : fact.costs[i]);
    }

    for (const fact of facts) {
        if (!span)
            add(fact, 1, null);
        for (let x = span?.[0]; x < span?.[1]; x++) {
            if (fact.parts[x])
                add(fact, fact.parts[x], fact.mixes[data.cube.phases[x]]);
        }
    }
    row.lost = sum(row.costs.filter((_, i) => COSTS[i].lost));
    row.share = share(row.period);
    row.seconds = chosen.event.timed ? seconds(row.period / 1e9) : null;
    row.memory_bound_percent = chosen.event.timed &&
        2 * row.costs[COSTS.findIndex(cost => cost.name === "unknown")] < row.period ?
        share(row.lost) : null;
    row.latency = row.weighed ?
        { n: row.weight / row.weighed, t: fixed(row.weight / row.weighed, 1) } : null;
    return row;
}

// One total for each value of a fact's @key that has samples, the largest first.
function totalsBy(key, facts) {
    return groupBy(facts, fact => fact[key])
        .map(group => Object.assign(total(group), { index: group[0][key] }))
        .filter(row => row.period).sort((a, b) => b.period - a.period);
}

// The style sheet has a colour for each kind that it knows of. Any other gets one by its place.
function costColour(name, index) {
    return `var(--cost-${name}, hsl(${(95 + 67 * index) % 360} 42% 52%))`;
}

// These take a list of [name, amount].
function namedCosts(costs) {
    return COST_ORDER.map(i => [COSTS[i].name, costs[i]]);
}

function costMarks(parts) {
    const all = sum(parts, ([, amount]) => amount);

    return parts.map(([name, amount], i) => ({ name, share: 100 * amount / all,
        mark: el("i", { style: { background: costColour(name, i), flex: amount / all } }) }))
        .filter(part => part.share > 0);
}

function costLegend(parts) {
    return legend(...costMarks(parts).filter(part => part.share >= 0.5)
        .map(({ mark, name, share }) => [mark, `${name} `, el("b", `${fixed(share, 0)}%`)]));
}

// Its length is @share percent of the room.
function costBar(parts, share = 100) {
    const marks = costMarks(parts).map(part => part.mark);
    const bar = el("span.costs", { style: { width: `${share}%` } },
        marks.length ? marks : el("i.plain"));

    return el("span.track", marks.length ? withTip(bar, () => [costLegend(parts)]) : bar);
}
