// SPDX-License-Identifier: GPL-2.0
// The report's data, and the parts that all sections use.
// Names come from the recording, so they reach the page only as text nodes.
"use strict";

// A figure in it is { n, t }: the number, and the text that the text report has for it.
const data = JSON.parse(document.getElementById("data").textContent);

function sum(items, valueOf = item => item) {
    return items.reduce((total, item) => total + valueOf(item), 0);
}

function groupBy(items, keyOf) {
    const groups = new Map();

    for (const item of items)
        groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
    return [...groups.values()];
}

// el("td.number", { title: "x" }, child...)
function el(selector, ...children) {
    const [tag, ...classes] = selector.split(".");
    const node = document.createElement(tag);

    if (children[0]?.constructor === Object) {
        const { style, ...properties } = children.shift();

        Object.assign(node, properties);
        for (const [name, value] of Object.entries(style ?? {}))
            node.style.setProperty(name, value);
    }
    node.classList.add(...classes.filter(Boolean));
    node.append(...children.flat(Infinity).filter(child => child || child === 0)
        .map(child => typeof child === "string" ? visible(child) : child));
    return node;
}

// Controls, and the marks that reverse the direction of text, would hide what a name is.
function visible(text) {
    return text.replaceAll("\t", " ").replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
        character => `\\u{${character.codePointAt(0).toString(16)}}`);
}

function hint(...text) {
    return el("p.hint", text);
}

function legend(...entries) {
    return el("p.legend", entries.map(([mark, ...text]) => el("span", mark, text)));
}

function facts(pairs) {
    return el("dl.facts", pairs.map(([label, text]) => el("div", el("dt", label), el("dd", text))));
}

// A list that shows its first @step items, and more on request. The address holds how many.
function growing(name, container, items, step, render) {
    const shown = Number(address.get(`rows.${name}`)) || step;

    container.append(...items.slice(0, shown).map(render).flat());
    return shown < items.length && el("button.more",
        { key: `more ${name}`, onclick: () => adjust({ [`rows.${name}`]: 3 * shown }) },
        `Show more (${count(items.length - shown)} left)`);
}

// Makes the matches of @selector one stop for Tab, within which the arrow keys move.
function roving(container, selector) {
    const items = [...container.querySelectorAll(selector)];
    const makeStop = stop => items.forEach(item => item.tabIndex = item === stop ? 0 : -1);

    makeStop(items.find(item => item.ariaPressed === "true") ?? items[0]);
    container.addEventListener("focusin", ({ target }) =>
        items.includes(target) && makeStop(target));
    container.addEventListener("keydown", event => {
        const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
        const shown = items.filter(item => item.offsetParent);

        if (!step || event.altKey || !items.includes(event.target))
            return;
        event.preventDefault();
        shown[shown.indexOf(event.target) + step]?.focus();
    });
    return container;
}

const tip = document.getElementById("tip");

function showTip(lines, x, y) {
    tip.hidden = !lines;
    if (!lines)
        return;
    tip.replaceChildren(...lines.filter(Boolean).map(line => el("div", line)));
    tip.style.left = "0";
    tip.style.left = `${Math.max(Math.min(x + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
    tip.style.top =
        `${y + (y + 18 + tip.offsetHeight < innerHeight ? 16 : -8 - tip.offsetHeight)}px`;
}

// describe(across, down) gives the lines to show at the pointer, which is at those parts of @node.
function withTip(node, describe) {
    node.onmouseleave = () => showTip(null);
    node.onmousemove = ({ clientX, clientY }) => {
        const { x, y, width, height } = node.getBoundingClientRect();

        showTip(describe((clientX - x) / width, (clientY - y) / height), clientX, clientY);
    };
    return node;
}

function count(number) {
    return Math.round(number).toLocaleString("en-US");
}

function plural(number, noun, nouns = `${noun}s`) {
    return `${count(number)} ${number === 1 ? noun : nouns}`;
}

// Sums that the page makes are written as the text report would. Its printf() rounds a tie to even.
function fixed(number, decimals) {
    const tie = number.toFixed(decimals + 30).match(/^(.*[02468])\.?50{29}$/);

    return tie ? tie[1] : number.toFixed(decimals);
}

function percent(n) {
    return { n, t: `${n > 0 && n < 0.1 ? Number(n.toPrecision(1)) : fixed(n, 1)}%` };
}

function seconds(n) {
    return { n, t: fixed(n, n < 0.0995 ? 3 : n < 9.995 ? 2 : 1) };
}

function bytes(size) {
    const power = Math.floor(Math.log2(Math.max(Number(size), 1)) / 10);
    const scaled = Number(size) / 1024 ** power;

    return fixed(scaled, scaled < 10 && scaled % 1 ? 1 : 0) + "BKMGTPE"[power];
}

function hex(number) {
    return `0x${number.toString(16)}`;
}

// A moment of the run, to the precision that its length calls for.
function moment(ns) {
    const [unit, scale] = RUN_NS >= 1e8 ? ["s", 1e9] : RUN_NS >= 1e5 ? ["ms", 1e6] : ["us", 1e3];
    const decimals = Math.max(2 - Math.floor(Math.log10(RUN_NS / scale)), 0);

    return `${Number((ns / scale).toFixed(decimals))} ${unit}`;
}
