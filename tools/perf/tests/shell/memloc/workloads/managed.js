// SPDX-License-Identifier: GPL-2.0
// Usage: node managed.js chase|stride|spin MILLISECONDS, or garbage TREES

function shuffledRing(count) {
	const all = Array.from({length: count}, (_, id) => ({id, next: null}));

	for (let i = count - 1; i > 0; i--) {
		const j = Math.random() * i | 0;

		[all[i], all[j]] = [all[j], all[i]];
	}
	all.forEach((node, i) => node.next = all[(i + 1) % count]);
	return all[0];
}

function walk(node) {
	for (let i = 0; i < 20000; i++)
		node = node.next;
	return node;
}

function column(matrix, first) {
	let sum = 0;

	for (let i = first; i < matrix.length; i += 1100)
		sum += matrix[i];
	return sum;
}

function tree(depth) {
	return depth ? {left: tree(depth - 1), right: tree(depth - 1)} : null;
}

const mode = process.argv[2], kept = [];
const matrix = new Int32Array(1100 * (mode == "stride" ? 20000 : 1000)).fill(1);
let node = mode == "chase" && shuffledRing(1500000);

console.log("ready");
for (let i = 0; mode == "garbage" && i < process.argv[3]; i++)
	kept[i % 64] = tree(14);
for (let i = 0, end = Date.now() + +process.argv[3]; mode != "garbage" && Date.now() < end; i++) {
	if (mode == "chase")
		node = walk(node);
	else
		kept[0] = column(matrix, i * 16 % 1100);
}
