// SPDX-License-Identifier: GPL-2.0
// The page of perf mem diff: the two runs side by side, what has changed, and the findings.

function runBars() {
    const { old, new: next, breakdown } = data.summary;
    const kinds = Object.keys(breakdown ?? {}).filter(name => breakdown[name]);
    const parts = side => kinds.map(name => [name, breakdown[name][`${side}_seconds`].n]);
    const length = side => sum(parts(side), ([, amount]) => amount);
    const longest = Math.max(length("old"), length("new"));
    // A unit of work can take very little.
    const time = ({ n, t }) => longest < 0.01 ? `${Number((1e6 * n).toPrecision(3))} us` : `${t} s`;
    const isWorthShowing = name =>
        Object.values(breakdown[name]).some(part => part.n >= longest / 200);

    return old && el("div.card.runs",
        [["Old", "old", old], ["New", "new", next]].map(([label, side, run]) => [
            el("p", el("b", `${label}: ${run.file}`), " ", el("span.faint", run.verdict)),
            breakdown && costBar(parts(side), 100 * length(side) / longest),
        ]),
        legend(...kinds.map((name, i) => [el("i", { style: { background: costColour(name, i) } }),
            `${name} ${Object.values(breakdown[name]).map(time).join(" \u2192 ")}`])
            .filter((_, i) => isWorthShowing(kinds[i]))));
}

function diffSections() {
    const { summary, overview } = data;
    const { rows } = sectionOf(summary.by);
    const [real, noise] =
        [true, false].map(wanted => rows.filter(row => row.significant === wanted));
    const findings = (id, title) => ({ id, title, content: summary[id]?.length > 0 &&
        el("ul.card.sentences", summary[id].map(text => el("li", titled(text)))) });
    const meaning = overview.find(([label]) => label === "Noise")?.[1]
        .replace(/^of the rows, (.*): (.*)/, "$2, $1");

    return [
        { id: summary.by, title: data.tables[summary.by].title,
            content: real.length ? viewTable(summary.by, real) :
                hint(rows.length ? "No row changed by more than its noise." :
                    whyEmpty(summary.by)) },
        { id: "noise", title: "Within noise",
            content: noise.length > 0 && viewTable(summary.by, noise, "noise"),
            about: "Two runs of the same program differ by this much, so these rows may not have " +
                `changed at all. Noise is ${meaning}.` },
        findings("findings_gone", "Findings that are gone"),
        findings("findings_new", "New findings"),
        findings("findings_kept", "Findings that are still there"),
    ];
}

function drawDiff() {
    const { summary, overview } = data;

    document.documentElement.classList.add("diff");
    chosen.event = { ...NO_EVENT, event: summary.event };
    return [
        el("section", { id: "summary", tabIndex: -1 }, verdict(summary.verdict),
            facts(overview.filter(([label]) => !/^(Verdict|Old|New|Time|Noise|)$/.test(label))),
            runBars()),
        el("div.sections", diffSections().filter(section => section.content).map(drawSection),
            notesSection()),
    ];
}
