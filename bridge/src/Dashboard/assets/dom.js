// Builds and updates elements. Strings become text nodes, and nothing here parses HTML.

const EVENTS = ['click', 'submit', 'change', 'pointermove', 'pointerleave'];

/** An element. `key` identifies it among its siblings, and `on` has its listeners. */
function h(tag, {key, on, ...attributes}, ...children) {
    const isSvg = tag === 'svg' || tag === 'path';
    const element = isSvg ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes).filter(([, value]) => isPresent(value))) {
        element.setAttribute(name, value);
    }
    element.append(...nodes(children));
    return Object.assign(element, {key, on});
}

const isPresent = value => value !== null && value !== undefined && value !== false;

const nodes = children => [children].flat(Infinity).filter(isPresent)
    .map(child => child instanceof Node ? child : document.createTextNode(child));

/** Makes `parent` have these children, and keeps the nodes that it can: focus, selection and typed text stay. */
function patch(parent, children) {
    let next = parent.firstChild;
    const removeUpTo = kept => {
        while (next !== kept) {
            const gone = next;
            next = next.nextSibling;
            gone.remove();
        }
    };
    for (const wanted of nodes(children)) {
        let kept = next;
        while (kept && wanted.key !== undefined && kept.key !== wanted.key) {
            kept = kept.nextSibling;
        }
        if (kept?.nodeName === wanted.nodeName && kept.key === wanted.key) {
            removeUpTo(kept);
            next = kept.nextSibling;
            update(kept, wanted);
        } else {
            parent.insertBefore(wanted, next);
        }
    }
    removeUpTo(null);
}

function update(node, wanted) {
    if (node instanceof Text) {
        if (node.data !== wanted.data) {
            node.data = wanted.data;
        }
        return;
    }
    // Whether a <details> is open is for the reader to say.
    node.getAttributeNames().filter(name => name !== 'open' && !wanted.hasAttribute(name)).forEach(name => node.removeAttribute(name));
    for (const {name, value} of wanted.attributes) {
        if (node.getAttribute(name) !== value) {
            node.setAttribute(name, value);
        }
    }
    node.on = wanted.on;
    patch(node, [...wanted.childNodes]);
}

for (const type of EVENTS) {
    document.addEventListener(type, event => {
        const node = event.composedPath().find(node => node.on?.[type]);
        if (node && (type !== 'pointerleave' || node === event.target)) {
            event.preventDefault();
            node.on[type](node, event);
        }
    }, {capture: true});
}
