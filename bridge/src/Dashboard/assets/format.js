// Figures as people read them. What a back end cannot know is null, and shows as a dash.

const orDash = format => value => isPresent(value) ? format(value) : '–';
const rounded = value => value.toLocaleString('en', value < 100 ? {maximumSignificantDigits: value < 1 ? 2 : 3} : {maximumFractionDigits: 0});

const count = orDash(value => value.toLocaleString('en'));
const percent = orDash(fraction => `${(100 * fraction).toLocaleString('en', {maximumFractionDigits: 1})}%`);
const perSecond = orDash(value => `${rounded(value)}/s`);
const perMinute = orDash(value => `${rounded(60 * value)}/min`);
const clock = orDash(time => new Date(1000 * time).toLocaleTimeString());
const date = orDash(time => new Date(1000 * time).toLocaleString());
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

const bytes = orDash(value => {
    const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
    return `${rounded(value / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
});

const duration = orDash(seconds => {
    const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's']].find(([size]) => seconds >= size) ?? [0.001, 'ms'];
    const value = Math.max(0, seconds) / size;
    return `${value < 10 ? Number(value.toPrecision(2)) : Math.round(value)} ${unit}`;
});

const ratio = (part, whole) => whole > 0 && isPresent(part) ? part / whole : null;
const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
