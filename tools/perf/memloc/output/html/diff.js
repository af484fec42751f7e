// SPDX-License-Identifier: GPL-2.0
// The page of perf mem diff: the two runs side by side, the changed rows, and the findings.

function runBar(label, run) {
    const longest = Math.max(data.summary.old.seconds, data.summary.new.seconds);

    return [
        el("p", el("b", `${label}: ${visible(run.file)}`), " ",
            el("span.faint", visible(run.verdict ?? ""))),
        run.time && costBar(run.time, run.seconds, 100 * run.seconds / longest),
    ];
}

function breakdownLegend(breakdown) {
    const costs = Object.keys(COSTS).filter(cost =>
        breakdown[cost]?.old_seconds || breakdown[cost]?.new_seconds);

    return costLegend(costs, cost =>
        `${time(breakdown[cost].old_seconds)} \u2192 ${time(breakdown[cost].new_seconds)}`);
}

function diffSections() {
    const { summary } = data;
    const section = (id, title, ...content) =>
        el("section", { id, tabIndex: -1 }, el("h2", title), content.flat());
    const findings = (id, title) =>
        summary[id]?.length > 0 && section(id, title, findingList(summary[id]));

    return [
        section("summary", "Comparison",
            el("div.card.verdict", el("p", titled(summary.verdict)),
                summary.old && [...runBar("Old", summary.old), ...runBar("New", summary.new)],
                summary.breakdown && breakdownLegend(summary.breakdown)),
            summary.notes.map(text => hint(visible(text)))),
        section(summary.by, data.tables[summary.by].title, el("div.card", dataTable(summary.by))),
        findings("findings_gone", "Findings that are gone"),
        findings("findings_new", "New findings"),
        findings("findings_kept", "Findings that are still there"),
    ].filter(Boolean);
}

function startDiff() {
    state.event = data.summary.event;
    document.body.classList.add("diff");
    document.querySelector("main").replaceChildren(...diffSections());
    document.title += " comparison";
}
