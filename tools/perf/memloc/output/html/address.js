// SPDX-License-Identifier: GPL-2.0
// All that the reader has chosen is in the page's address, as #SECTION?data=2&phase=1&y=40, and
// the page is drawn from that. So a link opens at the same place, and going back undoes a step.

const SCROLL_REST_MS = 120;

let address = new URLSearchParams();

// How far a section is scrolled. Its edge can lie within a pixel, and scrolling cannot.
function depth(section) {
    const headerBottom = document.querySelector("header").offsetHeight + 12;

    return Math.round(headerBottom - section.getBoundingClientRect().top);
}

// The section at the top of the window, and how far it is scrolled.
function currentPlace() {
    const section = [...document.querySelectorAll("section")].findLast(each => depth(each) >= 0);

    return scrollY && section ? { section: section.id, y: depth(section) } : { section: "", y: 0 };
}

function goTo({ section, y = 0 }) {
    const node = document.getElementById(section);

    scrollTo(0, node ? scrollY + y - depth(node) : 0);
}

function changed(changes) {
    const query = new URLSearchParams(address);

    for (const [name, value] of Object.entries(changes))
        value === null || value === "" ? query.delete(name) : query.set(name, value);
    return query;
}

function fragment({ section, y }, changes = {}) {
    const query = String(changed({ ...changes, y: y || null })).replaceAll("%2C", ",");

    return `#${section}${query && `?${query}`}`;
}

function savePlace() {
    history.replaceState(null, "", fragment(currentPlace()));
}

// Drawing makes all nodes anew. The focus goes to the one with the same key, or to its section.
function redraw() {
    const { key, selectionStart, selectionEnd } = document.activeElement;
    const section = document.activeElement.closest("section")?.id;
    const [y, sideY] = [scrollY, document.querySelector("aside")?.scrollTop];

    showTip(null);
    draw();
    scrollTo(0, y);
    document.querySelector("aside")?.scrollTo(0, sideY);

    const twin = key && [...document.querySelectorAll("a, button, input, select, [tabindex]")]
        .find(node => node.key === key);

    (twin || document.getElementById(section))?.focus({ preventScroll: true });
    twin?.setSelectionRange?.(selectionStart, selectionEnd);
}

// A change that is no step in the history.
function adjust(changes) {
    address = changed(changes);
    redraw();
    savePlace();
}

// A step in the history. With no @section, the one that is being read stays in view.
function choose(changes, section = null) {
    const place = section === null ? currentPlace() : { section, y: 0 };

    savePlace();
    address = changed(changes);
    if (Object.keys(changes).length) {
        for (const name of [...address.keys()].filter(name => /^(rows|open|zoom)\./.test(name)))
            address.delete(name);
        redraw();
    }
    if (section !== null || !["", "summary"].includes(place.section))
        goTo({ section: document.getElementById(place.section) ? place.section : "findings" });
    // With the focus there too, the next Tab goes on from the section.
    document.getElementById(section)?.focus({ preventScroll: true });
    history.pushState(null, "", fragment(currentPlace()));
}

function link(text, section, changes = {}) {
    return el("a", { href: fragment({ section }, changes), onclick: event => {
        event.stopPropagation();
        if (event.ctrlKey || event.metaKey || event.shiftKey)
            return;
        event.preventDefault();
        choose(changes, section);
    } }, text);
}

function followAddress(firstSection) {
    const [section, query] = location.hash.slice(1).split("?");

    address = new URLSearchParams(query);

    const y = Number(address.get("y")) || 0;

    address.delete("y");
    redraw();
    goTo({ section: location.href.includes("#") ? section : firstSection, y });
}

function startNavigation(firstSection) {
    let resting, width = innerWidth;

    history.scrollRestoration = "manual";
    addEventListener("popstate", () => followAddress(firstSection));
    addEventListener("scroll", () => {
        clearTimeout(resting);
        resting = setTimeout(savePlace, SCROLL_REST_MS);
    });
    // Tables are fitted to the width, and heat maps painted in the theme's colours.
    addEventListener("resize", () => width !== (width = innerWidth) && redraw());
    matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
    followAddress(firstSection);
}
