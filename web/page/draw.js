// Elements, tables, charts and the graph. Names only ever become text nodes and attribute values.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter(child => child != null));
  return element;
}
const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// Changes only what differs, so that the focus, a selection and a click in progress all survive.
function morph(old, fresh) {
  const wanted = [...fresh.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  wanted.forEach((node, index) => {
    const child = old.childNodes[index];
    if (!child) {
      old.append(node);
    } else if (child.nodeName !== node.nodeName || !(node instanceof Element)) {
      if (!child.isEqualNode(node)) child.replaceWith(node);
    } else {
      for (const name of child.getAttributeNames()) {
        if (!node.hasAttribute(name)) child.removeAttribute(name);
      }
      for (const {name, value} of node.attributes) {
        if (child.getAttribute(name) !== value) child.setAttribute(name, value);
      }
      morph(child, node);
    }
  });
}
const show = (id, ...children) => morph(document.getElementById(id), html('div', {}, ...children));

const whole = new Intl.NumberFormat('en', {maximumFractionDigits: 0}).format;
const brief = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3}).format;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;

function size(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  return `${+(bytes / 1024 ** power).toFixed(1)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

function clipped(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join('')}…` : text;
}

const badge = (colour, text) => html('span', {class: `badge ${colour}`}, text);
const heading = (title, ...rest) => html('h2', {}, html('span', {}, title), rest);
const remark = text => html('p', {class: 'quiet'}, text);

// A column has a `title` and a `cell(row)`. It may be a `number`, and may `sort` by a field.
function table(columns, rows, order) {
  const kind = column => (column.number ? 'number' : null);
  const head = column => {
    const sorted = column.sort && column.sort === order.field;
    const direction = order?.descending ? ['descending', ' ↓'] : ['ascending', ' ↑'];
    return html('th', {class: kind(column), 'aria-sort': sorted ? direction[0] : null},
        column.sort ? html('button', {'data-sort': column.sort}, column.title,
                           sorted ? direction[1] : null)
                    : column.title);
  };
  return html('table', {},
      html('thead', {}, html('tr', {}, columns.map(head))),
      html('tbody', {}, rows.map(row => html('tr', {},
          columns.map(column => html('td', {class: kind(column)}, column.cell(row)))))));
}

// The last of `values` is at the last of `times`.
function trace(colour, values, times, {left, right, top, bottom, most}) {
  const span = Math.max(times.at(-1) - times[0], 10);
  const points = values.map((value, index) => [
    (right - (right - left) * (times.at(-1) - times.at(index - values.length)) / span).toFixed(1),
    (bottom - (bottom - top) * value / most).toFixed(1),
  ]);
  const line = `M${points.join('L')}`;
  return svg('g', {class: colour},
      svg('path', {class: 'area', d: `${line}V${bottom}H${points[0][0]}Z`}),
      svg('path', {class: 'trace', d: line}));
}

function sparkline(values, times) {
  const most = Math.max(...values, 1);
  return svg('svg', {width: 110, height: 20, 'aria-hidden': true},
      trace('ready', values, times, {left: 1, right: 109, top: 2, bottom: 18, most}));
}

// `series` maps a colour to its values.
function chart(description, series, times, width) {
  const peak = Math.max(...Object.values(series).flat(), 4);
  const decade = 10 ** Math.floor(Math.log10(peak));
  const most = [1, 2, 3, 4, 6, 8, 10].find(step => step * decade >= peak) * decade;
  const frame = {left: 44, right: width - 2, top: 8, bottom: 128, most};
  const level = share => {
    const y = frame.bottom - share * (frame.bottom - frame.top);
    return [svg('line', {class: 'grid', x1: frame.left, x2: frame.right, y1: y, y2: y}),
            svg('text', {class: 'quiet', x: frame.left - 8, y: y + 4, 'text-anchor': 'end'},
                brief(share * most))];
  };
  const age = Math.round(Math.max(times.at(-1) - times[0], 10));
  return svg('svg', {width, height: 148, role: 'img', 'aria-label': description},
      [0, 0.5, 1].map(level),
      Object.entries(series).map(([colour, values]) => trace(colour, values, times, frame)),
      svg('text', {class: 'quiet', x: frame.left, y: 145}, `${whole(age)} s ago`),
      svg('text', {class: 'quiet', x: frame.right, y: 145, 'text-anchor': 'end'}, 'now'));
}

// Three columns of {name, note, colour, focus}, with {from, to, text, colour} between neighbours
// or within the first.
function graph(columns, edges, width) {
  const [pitch, tall, wide] = [38, 28, Math.max(width * 0.2, 180)];
  const height = Math.max(...columns.map(nodes => nodes.length)) * pitch;
  const isChain = ({from, to}) => columns[0].includes(from) && columns[0].includes(to);
  const lefts = [edges.some(isChain) ? 48 : 1, (width - wide) * 0.54, width - wide - 1];
  columns.forEach((nodes, column) => nodes.forEach((node, row) => {
    node.x = lefts[column];
    node.y = height * (row + 0.5) / nodes.length;
  }));
  const curve = ({from, to, colour}) => {
    const [start, bend] = [from.x + wide, from.x + wide + (to.x - from.x - wide) * 0.3];
    return svg('path', {
      class: `edge ${colour}`,
      d: `M${start},${from.y}C${bend},${from.y} ${bend},${to.y} ${(bend + to.x) / 2},${to.y}H${to.x}`,
    });
  };
  // It leaves and enters on the left, with an arrowhead, since it may run up or down.
  const loop = ({from, to, text, colour}) => {
    const [x, start, end] = [from.x, from.y + 4, to.y - 4];
    const bend = x - Math.min(26 + Math.abs(end - start) / 8, 60);
    return svg('path', {
      class: `edge ${colour}`,
      d: `M${x},${start}C${bend},${start} ${bend},${end} ${x},${end}m-6,-3l6,3l-6,3`,
    }, svg('title', {}, text));
  };
  // Edges that end at one node share a caption, which would otherwise overlap.
  const caption = node => {
    const text = [...new Set(edges.filter(edge => edge.to === node && edge.text)
        .map(edge => edge.text))];
    return svg('text', {class: 'quiet keys', x: node.x - 8, y: node.y - 5, 'text-anchor': 'end'},
        clipped(text.join(' · '), Math.floor(width / 42)), svg('title', {}, text.join('\n')));
  };
  const box = ({x, y, name, note, colour, focus}, column) =>
    svg('g', {class: `node ${colour}`, ...focus},
        svg('title', {}, name),
        svg('rect', {x, y: y - tall / 2, width: wide, height: tall, rx: column === 1 ? 4 : 14}),
        svg('text', {class: 'name', x: x + 13, y: y + 4},
            clipped(name, Math.max(Math.floor((wide - 26) / 8) - note.length, 6))),
        svg('text', {class: 'quiet', x: x + wide - 13, y: y + 4, 'text-anchor': 'end'}, note));
  return svg('svg', {width, height, role: 'img', 'aria-label': 'Exchanges, queues and consumers'},
      edges.map(edge => (isChain(edge) ? loop : curve)(edge)), columns.slice(1).flat().map(caption),
      columns.map((nodes, column) => nodes.map(node => box(node, column))));
}
