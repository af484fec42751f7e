// SPDX-License-Identifier: GPL-2.0
// A flame graph of a table whose rows have a stack, with the callers on top.

// Narrower than this part of the graph, a frame is left out until it is zoomed to.
const MIN_FRAME_SHARE = 0.002;

function frameName(frame) {
    return visible(frame.function ?? "[unknown]");
}

// Each node sums up the rows whose stacks pass through it.
function flameTree(rows, leafOf) {
    const node = (name, parent) =>
        ({ name, parent, share: 0, seconds: 0, lost: null, children: new Map() });
    const root = node("all", null);

    for (const row of rows) {
        const names = [...(row.stack ?? []).map(frameName).reverse(), leafOf(row)].filter(Boolean);
        const path = [root];

        for (const name of names) {
            const { children } = path.at(-1);

            if (!children.has(name))
                children.set(name, node(name, path.at(-1)));
            path.push(children.get(name));
        }
        for (const each of path) {
            each.share += row.share;
            each.seconds += row.seconds;
            if (row.memory_bound_percent !== null)
                each.lost += row.memory_bound_percent;
        }
    }
    return root;
}

function flameFrame(node, zoom) {
    const heat = node.lost === null ? 0 : 70 * node.lost / node.share;
    const button = el("button.frame",
        { node, onclick: () => zoom(node), style: { "--share": `${heat}%` } }, node.name);

    return withTip(button, () => [
        node.name,
        percent(node.share) +
            (node.seconds ? ` of the time, ${time(node.seconds)}` : " of the samples"),
        node.lost !== null && `about ${percent(100 * node.lost / node.share)} of that is lost to ` +
            "memory (estimated)",
    ]);
}

function flameBranch(node, whole, zoom) {
    const children = [...node.children.values()]
        .filter(child => child.share >= whole * MIN_FRAME_SHARE)
        .sort((a, b) => b.share - a.share);

    return [flameFrame(node, zoom), el("div.callees", children.map(child =>
        el("div", { style: { width: `${100 * child.share / node.share}%` } },
            flameBranch(child, whole, zoom))))];
}

function flameGraph(name, title, leafOf = () => null) {
    const root = flameTree(rowsOf(name), leafOf);
    const graph = el("div.flames");

    function draw(top) {
        const callers = [];

        for (let node = top.parent; node; node = node.parent)
            callers.unshift(flameFrame(node, zoom));
        callers.forEach(caller => caller.classList.add("faint"));
        graph.replaceChildren(...callers, ...flameBranch(top, top.share, zoom));
    }

    function zoom(top) {
        tip.hidden = true;
        draw(top);
        [...graph.querySelectorAll(".frame")].find(frame => frame.node === top).focus();
    }

    if (!root.children.size)
        return null;
    draw(root);
    return el("figure.card.flame",
        el("figcaption", el("b", title),
            el("span.faint", `${percent(root.share)} of the samples; click a frame to zoom`)),
        graph,
        root.lost !== null && el("p.legend",
            el("span", "Time lost to memory: none", el("i.loss"), "all")));
}
