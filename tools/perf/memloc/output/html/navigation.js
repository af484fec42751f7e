// SPDX-License-Identifier: GPL-2.0
// Where the reader is. The address holds it, as #section?event=NAME&object=ID, so that
// a link can be sent on and the back button undoes a step.

function addressOf(section) {
    const query = new URLSearchParams();

    if (state.event !== EVENTS[0]?.event)
        query.set("event", state.event);
    if (state.object)
        query.set("object", state.object.object_id ?? "unknown");
    return `#${section}${String(query) && `?${query}`}`;
}

function currentSection() {
    return location.hash.slice(1).split("?")[0];
}

function remember(section = currentSection()) {
    history.pushState("ours", "", addressOf(section));
}

// With the focus there too, the next Tab goes on from the section.
function goTo(name) {
    const section = document.getElementById(name);

    section?.scrollIntoView();
    section?.focus({ preventScroll: true });
}

function sectionLink(name, text) {
    return el("a.jump", { href: addressOf(name), section: name, onclick: event => {
        if (event.ctrlKey || event.metaKey || event.shiftKey)
            return;
        event.preventDefault();
        remember(name);
        goTo(name);
    } }, text);
}

// Drawing makes all nodes anew. The focus goes to the one that stands for the old.
function keepingFocus(draw) {
    const focused = document.activeElement;
    const section = focused.closest("section")?.id;

    draw();
    if (focused.isConnected && !focused.hidden)
        return;

    const home = document.getElementById(section ?? sectionInView().id);
    const twin = [...home.querySelectorAll(".link")].find(link =>
        link.objectId === focused.objectId);

    (twin ?? home).focus({ preventScroll: true });
}

function sectionInView() {
    const sections = [...document.querySelectorAll("section")];

    return sections.find(section => section.getBoundingClientRect().bottom > innerHeight / 3) ??
        sections.at(-1);
}

// Keeps the section that is being read where it is, though those above it change size.
function keepingPlace(draw) {
    const reading = document.activeElement.closest("section:focus-within:not(:focus)");
    const box = reading?.getBoundingClientRect();
    const section = box?.bottom > 0 && box.top < innerHeight ? reading : sectionInView();
    const top = section.getBoundingClientRect().top;
    const scrolled = scrollY > 0;

    draw();
    if (scrolled) {
        document.getElementById(section.id)?.scrollIntoView();
        scrollBy(0, -Math.max(top - document.querySelector("header").offsetHeight, 0));
    }
}

function select(object) {
    if (object === state.object)
        return;
    state.object = object;
    remember();
    keepingFocus(() => keepingPlace(drawMain));
}

function chooseEvent(event) {
    state.event = event;
    state.object = (state.object && objectRow(state.object)) ?? null;
    remember();
    drawObjects();
    drawMain();
}

function followAddress() {
    const query = new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
    const wanted = query.get("object");

    state.event = (EVENTS.find(each => each.event === query.get("event")) ?? EVENTS[0])?.event;
    state.object = sectionOf("object").rows.find(row =>
        String(row.object_id ?? "unknown") === wanted) ?? null;
    drawObjects();
    drawMain();
    // For a step that we remembered, the browser restores the exact place.
    if (!history.state)
        goTo(currentSection() || (data.view === "object" ? "" : data.view));
}
