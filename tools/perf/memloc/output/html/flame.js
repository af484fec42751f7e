// SPDX-License-Identifier: GPL-2.0
// A flame graph, with the callers on top.

// Narrower than this part of the graph, a function is left out until it is zoomed to.
const MIN_FLAME_SHARE = 0.005;

// Each node sums up the rows whose names pass through it. Its id holds while the rows do.
function flameTree(rows) {
    const nodes = [];
    const add = (name, parent) => nodes[nodes.length] =
        { id: nodes.length, name, parent, share: 0, seconds: 0, lost: null, children: new Map() };
    const root = add("all", null);

    for (const row of rows) {
        const path = [root];

        // What calls main() is the same in every program.
        for (const name of row.names.slice(Math.max(row.names.indexOf("main"), 0))) {
            const { children } = path.at(-1);

            if (!children.has(name))
                children.set(name, add(name, path.at(-1)));
            path.push(children.get(name));
        }
        for (const node of path) {
            node.share += row.share.n;
            node.seconds += row.seconds?.n ?? 0;
            if (row.memory_bound_percent)
                node.lost += row.memory_bound_percent.n;
        }
    }
    return nodes;
}

function flameBox(name, node, look = "") {
    return withTip(el(`button.frame.${look}`, {
        key: `flame ${name} ${node.id}`,
        style: { "--share": `${60 * node.lost / node.share}%` },
        onclick: () => adjust({ [`zoom.${name}`]: node.id || null }),
    }, node.name), () => [
        node.name,
        percent(node.share).t + (node.seconds ? `, ${seconds(node.seconds).t} s` : ""),
        node.lost !== null &&
            `about ${fixed(100 * node.lost / node.share, 0)}% of that is lost to memory`,
    ]);
}

// Deeper down it takes more, or one thin stack would make the graph a tower.
function flameBranch(name, node, whole, depth = 0) {
    const children = [...node.children.values()]
        .filter(child => child.share >= whole * MIN_FLAME_SHARE * (1 + depth / 4))
        .sort((a, b) => b.share - a.share);

    return [flameBox(name, node), el("div.callees", children.map(child =>
        el("div", { style: { width: `${100 * child.share / node.share}%` } },
            flameBranch(name, child, whole, depth + 1))))];
}

// Each of @rows has the "names" of its stack, the outermost first.
function flameGraph(name, title, rows) {
    const nodes = flameTree(rows.filter(row => row.share.n));
    const top = nodes[address.get(`zoom.${name}`)] ?? nodes[0];
    const callers = node => node ? [callers(node.parent), flameBox(name, node, "faint")] : [];

    return nodes.length > 1 && el(`figure.card.flame.${top.id ? "zoomed" : ""}`, { name },
        el("figcaption", el("b", title),
            el("span.hint", top.id ? "Esc undoes the zoom" : "Click a function to zoom"),
            nodes[0].lost !== null &&
                el("span.legend.end", el("span", "Lost to memory: none", el("i.loss"), "all"))),
        roving(el("div.flames", callers(top.parent), flameBranch(name, top, top.share)), "button"));
}

function allocationFlames(rows) {
    // From the user's own line outward. Further in are only the allocator's wrappers.
    const callers = ({ stack, source }) =>
        stack.slice(Math.max(stack.findIndex(frame => frame.source === source), 0))
            .map(frame => frame.function ?? "[unknown]").reverse();

    return rows.length > 1 && flameGraph("alloc", "Who allocated it",
        rows.filter(row => row.stack).map(row => ({ ...row, names: [...callers(row), row.site] })));
}
