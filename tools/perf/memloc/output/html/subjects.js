// SPDX-License-Identifier: GPL-2.0
// The data structures: the list to choose from, and what was found in each.

// The list starts with those that have a finding, and a few more that have this share.
const LISTED_PERCENT = 1;
const FIRST_SUBJECTS = 10;

function subjectLink(subject, text = subject.name, section = "findings") {
    return link(text, section, { data: subject.index + 1 });
}

function factsOf(subject, facts = chosen.event.facts) {
    return facts.filter(fact => isOf(subject, fact));
}

function sectionLinks(subject) {
    const hasFields = factsOf(subject).some(fact => isTyped(fact.field));

    return [
        subjectLink(subject, "Source lines", "code"),
        hasFields && subjectLink(subject, "Fields and layout", "field"),
        subject.heat && subjectLink(subject, "Heat map", "heat"),
    ];
}

// With their totals. In a span the largest come first; otherwise the findings do.
function rankedSubjects() {
    const rows = chosen.event.subjects.map(subject => ({ subject, ...total(factsOf(subject)) }));

    return !chosen.span ? rows : rows.filter(row => row.period || row.subject === chosen.subject)
        .sort((a, b) => b.period - a.period);
}

function subjectButton({ subject, share, costs }) {
    const isChosen = subject === chosen.subject;

    return el("button.subject", {
        key: `subject ${subject.index}`, title: visible(subject.data), ariaPressed: isChosen,
        onclick: () => choose({ data: isChosen ? null : subject.index + 1 }),
    },
    el("span.title", subject.finding && el("span.number-mark", subject.finding),
        el("b", subject.name)),
    el("span", share.t),
    el("small", subject.about),
    costBar(namedCosts(costs), share.n));
}

function subjectList() {
    const rows = rankedSubjects();
    const wanted = rows.findLastIndex(({ subject, share }, i) => subject === chosen.subject ||
        (subject.finding && !chosen.span) || (i < FIRST_SUBJECTS && share.n >= LISTED_PERCENT));
    const isFlat = !rows.some(row => !row.subject.pooled && row.share.n >= LISTED_PERCENT);
    const list = el("div.subjects", { role: "toolbar", ariaLabel: "Data structures" });
    const more = growing("data", list, rows, Math.max(wanted + 1, isFlat * FIRST_SUBJECTS / 2),
        subjectButton);
    const { subjects, nr_subjects } = chosen.event;

    return rows.length > 0 && el("aside",
        el("div.caption", el("h3", "Data"),
            el("span.hint.end", `share of ${chosen.span ? "the span" : "the run"}`)),
        roving(list, "button"),
        more || (nr_subjects > subjects.length &&
            hint(`The ${count(nr_subjects - subjects.length)} smallest are not in this page.`)));
}

// A sentence that ends in "See --by VIEW." gets a link there instead, if the page has the view.
function withLink(text, subject) {
    const [see, view, type] = text.match(/ See --(?:by (\w+)|layout (.*))\.$/s) ?? [];
    const section = type ? "field" : SECTION_OF_VIEW[view] ?? (data.tables[view] && view);
    const words = type ? `Show the layout of ${type}` : "Show";

    return !section ? text : [text.slice(0, -see.length), " ",
        subject && (type || !subject.pooled) ? subjectLink(subject, words, section) :
            link(words, section)];
}

function hotLine(line) {
    return el("tr", el("td.number", line.share ? `${fixed(line.share.n, 0)}%` : "from"),
        el("td", line.source), el("td", el("code", line.text ?? line.label)));
}

function subjectFacts(subject) {
    return facts([
        ["Time", subject.seconds && `${subject.seconds.t} s`],
        ...["share", "memory_bound_percent", "estimated_level", "pattern", "stride", "footprint",
            ...Object.keys(subject).filter(path => /^(hot|resident)_/.test(path))]
            .map(path => [column(path).heading, cellText(subject[path] ?? null)]),
    ].filter(([, text]) => text));
}

function findingCard(found, number, subject) {
    const isChosen = subject && subject === chosen.subject;
    const name = subject?.name ?? found.data;

    return el("article.card.finding",
        el("div.caption",
            el("h3", number > 0 && el("span.number-mark", number),
                subject && !isChosen ? subjectLink(subject) : name),
            el("span.about", subject?.about),
            found && el("span.end.cost", el("b", `${fixed(found.share.n, 0)}%`),
                found.seconds ? " of the time is lost" : " of the accesses")),
        found ? [
            el("p", name !== found.title && el("b", `${found.title}. `),
                withLink(found.cause ?? "", subject)),
            found.lines.length > 0 && el("table.lines", found.lines.map(hotLine)),
            el("ul.remedies", found.remedies.map(({ text }) => el("li", withLink(text, subject)))),
        ] : hint("No finding: it loses too little time to memory, or for no reason that shows."),
        isChosen ? !subject.pooled && subjectFacts(subject) :
            subject && el("p.links", sectionLinks(subject)));
}

function findingsSection() {
    const { subject, span, phase, event } = chosen;
    const all = data.summary.finding_details;
    const option = phase ? `--phase ${phase.phase}` :
        span && `--time ${span.map(x => moment(START + EDGES[x]).replace(" ", ""))}`;

    return {
        id: "findings", label: "Findings", title: subject ? "Data structure" : "Findings",
        scope: [span && `Of the whole run. Report with ${option} for this part's own.`],
        why: "No data structure loses enough time to memory, for a reason that shows.",
        content: subject ? findingCard(subject.found, subject.finding, subject) :
            all.length > 0 && all.map((found, i) =>
                findingCard(found, i + 1, event.subjects.find(each => each.found === found))),
    };
}
