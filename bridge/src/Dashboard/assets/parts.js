// What several views are made of.

const badge = (text, tone = 'muted') => h('span', {class: `badge ${tone}`}, text);
const button = (label, click, attributes = {}) => h('button', {type: 'button', key: label, ...attributes, on: {click}}, label);
const link = (place, ...children) => h('a', {href: hashOf(place)}, children);
const mono = text => h('span', {class: 'name'}, text);
const heading = (title, ...rest) => h('div', {class: 'row', key: 'heading'}, h('h1', {class: 'grow', tabindex: -1}, title), rest);
const empty = (title, ...text) => h('div', {class: 'empty'}, h('strong', {}, title), h('p', {}, text));
const fillTone = ({used, limit}) => ratio(used, limit) >= 0.9 ? 'bad' : ratio(used, limit) >= 0.75 ? 'warn' : 'accent';

function card(title, body, footer) {
    return h('section', {class: 'card', key: title ?? undefined},
        title && h('header', {}, h('h2', {}, title)), body, footer && h('footer', {}, footer));
}

function fill({used, limit}) {
    if (!isPresent(used) || !limit) {
        return bytes(used);
    }
    return [
        `${bytes(used)} of ${bytes(limit)}`,
        h('progress', {class: fillTone({used, limit}), value: used, max: limit, 'aria-label': 'Used'}),
    ];
}

/** Each column is a heading, what it shows of a row, and perhaps the class `number` or `actions`. */
function table(rows, keyOf, columns) {
    columns = columns.filter(Boolean);
    return h('table', {},
        h('thead', {}, h('tr', {}, columns.map(([title, , kind]) =>
            h('th', {scope: 'col', class: kind}, kind === 'actions' ? h('span', {class: 'unseen'}, title) : title)))),
        h('tbody', {}, rows.map(row => h('tr', {key: keyOf(row)}, columns.map(([title, cell, kind], index) =>
            h('td', {class: kind, 'data-heading': index > 0 && kind !== 'actions' && title}, cell(row)))))));
}

/** A search box. Its text goes to the server as a reference, like any name. */
function search(label, ref, placeOf) {
    const submit = form => go(placeOf(refOf(form.elements.text.value) || undefined));
    return h('form', {class: 'row', role: 'search', key: `search ${ref ?? ''}`, on: {submit}},
        h('input', {name: 'text', type: 'search', value: textOf(ref ?? ''), placeholder: label, 'aria-label': label, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false'}),
        h('button', {}, 'Find'));
}

/** Names may be any bytes, so they travel percent-encoded. People read and type such a byte as \xNN. */
const refOf = text => encodeURIComponent(text).replace(/%5Cx([0-9a-f]{2})/g, '%$1');

function textOf(ref) {
    const escape = encoded => encoded.replace(/%(..)/g, (_, hex) => {
        const code = parseInt(hex, 16);
        return code >= 32 && code < 127 ? String.fromCharCode(code) : `\\x${hex.toLowerCase()}`;
    });
    try {
        return decodeURIComponent(ref).replace(/\p{C}/gu, character => escape(encodeURIComponent(character)));
    } catch {
        return escape(ref);
    }
}

function showDetails(title, facts, texts, actions = []) {
    const dialog = document.getElementById('details');
    const known = pairs => pairs.filter(([, value]) => isPresent(value));
    dialog.replaceChildren(...nodes([
        h('div', {class: 'row'},
            h('h2', {class: 'grow', id: 'details-title'}, title),
            actions,
            button('Close', () => dialog.close(), {autofocus: ''})),
        h('dl', {}, known(facts).map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value)))),
        known(texts).map(([name, text]) => h('section', {}, h('h3', {}, name), h('pre', {}, text))),
    ]));
    dialog.showModal();
}

/** Resolves to whether the person agreed. The safe answer has the focus. */
function confirmed({title, text, verb}) {
    const dialog = document.getElementById('confirmation');
    dialog.replaceChildren(
        h('h2', {id: 'confirmation-title'}, title),
        h('p', {id: 'confirmation-text'}, text),
        h('footer', {class: 'row'},
            button('Go back', () => dialog.close(), {autofocus: ''}),
            button(verb, () => dialog.close('yes'), {class: 'danger'})));
    dialog.returnValue = '';
    dialog.showModal();
    return new Promise(resolve => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'yes'), {once: true}));
}

let toastTimer;

function toast(text) {
    const element = document.getElementById('toast');
    element.textContent = text;
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => element.replaceChildren(), 8000);
}
