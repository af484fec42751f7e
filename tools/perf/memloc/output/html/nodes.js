// SPDX-License-Identifier: GPL-2.0
// The matrix of the CPU's NUMA node by the memory's.

// As { cpu_node, memory_node, samples }, without those whose nodes are unknown.
function nodePairs() {
    const pairs = chosen.subject ? rowsOf("node").flatMap(row => row.nodes) :
        sectionOf("matrix").rows.flatMap(row => Object.entries(row.memory).map(([node, samples]) =>
            ({ cpu_node: row.cpu_node, memory_node: Number(node), samples })));

    return pairs.filter(pair => pair.cpu_node !== null && pair.memory_node !== null);
}

function nodeMatrix() {
    const pairs = nodePairs();
    const all = sumOfSamples(pairs);
    const nodes = data.summary.nodes;
    const remote = sumOfSamples(pairs.filter(pair => pair.cpu_node !== pair.memory_node));

    function pairCell(cpu, memory) {
        const samples = sumOfSamples(pairs.filter(pair =>
            pair.cpu_node === cpu.node && pair.memory_node === memory.node));
        const kind = cpu === memory ? "local" : "remote";

        // Never so strong that the text on it is hard to read.
        return el(`td.${kind}`, { style: { "--share": `${55 * Math.sqrt(samples / all)}%` } },
            el("b", percent(100 * samples / all).t), el("small", `${count(samples)} ${kind}`));
    }

    return all > 0 && el("figure.card",
        el("figcaption", el("b", "From each node's CPUs to each node's memory"),
            el("span.hint", `${percent(100 * remote / all).t} remote`)),
        el("div.scroll", el("table.matrix",
            el("tr", el("th"), nodes.map(memory => el("th", `Memory ${memory.node}`,
                el("small", memory.memory.t + (memory.cpus ? "" : ", no CPUs"))))),
            nodes.filter(cpu => cpu.cpus).map(cpu => el("tr",
                el("th", `Node ${cpu.node}`, el("small", plural(cpu.cpus, "CPU"))),
                nodes.map(memory => pairCell(cpu, memory)))))));
}
