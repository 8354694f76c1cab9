// The sections of the page. Each draws a bounded part, so its cost hardly grows with the broker.

const MOST_ROWS = 50;
const MOST_NODES = 14;

const choice = {filter: '', focus: null, order: {field: 'ready', descending: true}, paused: false};

const focusOn = (kind, key, name = key) => ({'data-focus': kind, 'data-key': key, 'data-name': name});
const nameButton = focus =>
  html('button', {...focus, title: focus['data-name']}, focus['data-name']);
const clientFocus = client => focusOn('client', client.id, client.name);
const widthOf = id => Math.max(document.getElementById(id).clientWidth - 32, 260);
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
const amount = (title, field, format = whole) => ({
  title, number: true,
  cell: row => html('span', {class: row[field] ? null : 'quiet'}, format(row[field])),
});

function chosenQueues() {
  const {kind, key} = choice.focus ?? {};
  const client = kind === 'client' && broker.clients.find(({id}) => `${id}` === key);
  const fed = chainedTo(kind === 'exchange' ? [key] : [], true);
  const inFocus = {
    queue: name => name === key,
    exchange: name => broker.links.get(name)?.some(link => fed.has(link.exchange)),
    client: name => client?.holdings.has(name),
  }[kind] ?? (() => true);
  const {field, descending} = choice.order;
  const compare = (a, b) => (a[field] < b[field] ? -1 : a[field] > b[field] ? 1 : 0);
  return [...broker.queues.values()]
      .filter(({name}) => name.toLowerCase().includes(choice.filter) && inFocus(name))
      .sort((a, b) => (descending ? compare(b, a) : compare(a, b)) || b.held - a.held);
}

function listing(id, title, columns, rows, nothing, order) {
  show(id, heading(title, html('span', {class: 'quiet'},
           rows.length > MOST_ROWS ? `the first ${MOST_ROWS} of ${whole(rows.length)}` : null)),
       rows.length ? table(columns, rows.slice(0, MOST_ROWS), order) : remark(nothing));
}

function showTotals(queues) {
  const {memory, memoryLimit} = broker.state;
  const total = (title, value, note, colour) => html('div', {class: 'total'},
      title, html('b', {class: colour}, value), html('span', {class: 'quiet'}, note));
  show('totals',
      total('Ready', whole(sum(queues, 'ready')), `in ${counted(queues.length, 'queue')}`, 'ready'),
      total('Held', whole(sum(queues, 'held')), `with ${counted(sum(queues, 'consumers'), 'consumer')}`,
            'held'),
      total('Published', `${brief(Math.round(sum(queues, 'in')))}/s`,
            `${brief(sum(queues, 'published'))} in all`, 'in'),
      total('Acked', `${brief(Math.round(sum(queues, 'out')))}/s`,
            `${brief(sum(queues, 'acked'))} in all`, 'out'),
      total('Memory', size(memory), `of ${size(memoryLimit)}`,
            memory > 0.9 * memoryLimit ? 'bad' : null));
}

// A rate takes two samples, so those charts `skip` the first.
function showChart(id, title, legend, queues, skip) {
  const from = broker.times.length > 1 ? skip : 0;
  const series = Object.fromEntries(
      Object.keys(legend).map(name => [name, summedHistory(queues, name).slice(from)]));
  show(id,
      heading(title, Object.entries(legend).map(
          ([colour, text]) => html('span', {class: `legend ${colour}`}, `● ${text}`))),
      chart(title, series, broker.times.slice(from), widthOf(id)));
}

function queueTrouble(queue) {
  if (queue.damaged) return badge('bad', 'damaged');
  if (queue.stuck) {
    return badge('bad', `held up by ${clipped(queue.stuck.name, 20)}, pid ${queue.stuck.pid}`);
  }
  return queue.ready > 0 && queue.consumers === 0 ? badge('held', 'no consumer') : null;
}

function showQueues(queues) {
  const rate = value => brief(Math.round(value));
  const amounts = [
    ['Ready', 'ready'], ['Held', 'held'], ['In/s', 'in', rate], ['Out/s', 'out', rate],
    ['Consumers', 'consumers'], ['Requeued', 'requeued', brief], ['Dropped', 'dropped', brief],
    ['Dead', 'dead', brief], ['Memory', 'bytes', size],
  ];
  listing('queues', 'Queues', [
    {title: 'Name', sort: 'name', cell: queue => nameButton(focusOn('queue', queue.name))},
    {title: 'State', cell: queueTrouble},
    {title: 'Depth', cell: queue => sparkline(queue.history.ready, broker.times)},
    ...amounts.map(([title, field, format]) => ({...amount(title, field, format), sort: field})),
  ], queues, broker.queues.size ? 'No queue matches.' : 'None yet. Try: warren publish hello hi',
  choice.order);
}

function showTopology(queues, exchanges, clients) {
  const feeders = queue => broker.links.get(queue.name) ?? [];
  // Queues of one exchange stay together, and in place while their depths change.
  const place = queue => `${feeders(queue)[0]?.exchange ?? '\uffff'}\0${queue.name}`;
  const drawn = queues.slice(0, MOST_NODES).sort((a, b) => (place(a) < place(b) ? -1 : 1));
  const types = new Map(broker.exchanges.map(({name, type}) => [name, type]));
  const [left, right, edges] = [new Map(), new Map(), []];
  const nodeIn = (column, key, node) => {
    if (!column.has(key) && column.size < MOST_NODES) column.set(key, node);
    return column.get(key);
  };
  const exchangeNode = name => nodeIn(left, name,
      {name, note: types.get(name) ?? '', colour: 'in', focus: focusOn('exchange', name)});
  const edgeTo = (to, {exchange, count, keys, alternate}) => {
    const from = exchangeNode(exchange);
    if (alternate) return {from, to, text: 'alternate', colour: 'in dashed'};
    const more = count > keys.length ? ` +${whole(count - keys.length)}` : '';
    const text = types.get(exchange) === 'fanout' ? '' : keys.join(', ') + more;
    return {from, to, text, colour: 'in'};
  };
  const middle = drawn.map(queue => {
    const node = {name: queue.name, note: `${brief(queue.ready)} ready`,
                  colour: queue.stuck ? 'bad' : 'ready', focus: focusOn('queue', queue.name)};
    for (const link of feeders(queue)) edges.push(edgeTo(node, link));
    for (const client of clients.filter(({holdings}) => holdings.has(queue.name))) {
      const {held, stuck} = client.holdings.get(queue.name);
      const to = nodeIn(right, client.id, {name: client.name, note: `pid ${client.pid}`,
        colour: client.stuckFor ? 'bad' : 'out', focus: clientFocus(client)});
      edges.push({from: node, to, text: stuck ? `holds ${whole(held)}` : '',
                  colour: stuck ? 'bad' : 'out'});
    }
    return node;
  });
  exchanges.filter(({bindings}) => bindings === 0).forEach(({name}) => exchangeNode(name));
  // This also visits the exchanges that it adds.
  for (const [name, node] of left) {
    for (const link of broker.chains.get(name) ?? []) edges.push(edgeTo(node, link));
  }
  const joined = edges.filter(({from, to}) => from && to);
  const partial = drawn.length < queues.length || joined.length < edges.length;
  show('topology',
      heading('Topology', html('span', {class: 'quiet'},
          partial ? 'a part, around the first queues above; filter or click for others'
                  : 'exchanges → queues → consumers')),
      middle.length + left.size === 0 ? remark('Nothing to draw.')
        : graph([[...left.values()], middle, [...right.values()]], joined,
                Math.max(widthOf('topology'), 760)));
}

function showClients(clients) {
  const queuesOf = ({holdings}) => [...holdings.keys()].slice(0, 2).map(name => clipped(name, 18))
      .join(', ') + (holdings.size > 2 ? ` +${whole(holdings.size - 2)}` : '');
  const trouble = ({alive, stuckFor}) => (!alive ? badge('bad', 'dead')
    : stuckFor ? badge('bad', `settled nothing for ${whole(stuckFor)} s`) : null);
  listing('clients', 'Clients', [
    {title: 'Name', cell: client => nameButton(clientFocus(client))},
    {title: 'PID', number: true, cell: client => client.pid || '?'},
    amount('Held', 'held'),
    {title: 'Consumes', cell: queuesOf},
    {title: 'State', cell: trouble},
  ], [...clients].sort((a, b) => b.stuckFor - a.stuckFor), 'None.');
}

function showExchanges(exchanges) {
  const optionsOf = ({durable, autoDelete, internal, alternate}) => [
    durable && 'durable', autoDelete && 'auto-delete', internal && 'internal',
    alternate && `alternate ${clipped(alternate, 18)}`,
  ].filter(Boolean).join(', ');
  listing('exchanges', 'Exchanges', [
    {title: 'Name', cell: exchange => nameButton(focusOn('exchange', exchange.name))},
    {title: 'Type', cell: exchange => exchange.type},
    {title: 'Options', cell: optionsOf},
    amount('Bindings', 'bindings'),
    amount('Unroutable', 'unroutable'),
  ], exchanges, 'None.');
}

function showBridges(filter) {
  const bridges = broker.state.bridges
      .map(([name, url, state, reason, lag, carried]) => ({name, url, state, reason, lag, carried}))
      .filter(({name}) => name.toLowerCase().includes(filter));
  document.getElementById('bridges').hidden = !bridges.length;
  listing('bridges', 'Bridges', [
    {title: 'Name', cell: ({name}) => clipped(name, 40)},
    {title: 'Far broker', cell: ({url}) => clipped(url, 40)},
    amount('Lag', 'lag'),
    amount('Carried', 'carried'),
    {title: 'State', cell: ({state}) => (state === 'running' ? state : badge('bad', state))},
    {title: 'Reason', cell: ({reason}) => html('span', {title: reason}, clipped(reason, 70))},
  ], bridges, 'None.');
}

function render() {
  if (!broker.state) return;
  const {focus, filter} = choice;
  const queues = chosenQueues();
  let {exchanges, clients} = broker;
  if (focus || filter) {
    const names = new Set(queues.map(({name}) => name));
    const feeding = chainedTo(queues.flatMap(({name}) => broker.links.get(name) ?? [])
        .map(({exchange}) => exchange), false);
    const isChosen = (kind, key, name) =>
      (focus ? focus.kind === kind && focus.key === `${key}` : name.toLowerCase().includes(filter));
    exchanges = exchanges.filter(({name}) => feeding.has(name) || isChosen('exchange', name, name));
    clients = clients.filter(({id, pid, name, holdings}) =>
      isChosen('client', id, `${name} ${pid}`) || [...holdings.keys()].some(held => names.has(held)));
  }
  show('where', `${broker.state.version} · ${broker.state.dir}`);
  show('focus', focus && html('button', {'data-focus': '', title: 'Show everything'},
                              `${focus.kind} ${clipped(focus.name, 40)} ✕`));
  showTotals(queues);
  showChart('depth', 'Depth', {ready: 'ready', held: 'held'}, queues, 0);
  showChart('rate', 'Messages a second', {in: 'published', out: 'acked'}, queues, 1);
  showBridges(filter);
  showQueues(queues);
  showTopology(queues, exchanges, clients);
  showClients(clients);
  showExchanges(exchanges);
}

function showStatus(colour, text) {
  show('status', choice.paused ? badge('quiet', 'paused') : badge(colour, text));
  document.querySelector('main').classList.toggle('stale', colour === 'bad');
}

// A hidden or paused page asks for nothing, and one that is slow to answer asks less often.
async function poll() {
  const started = performance.now();
  if (!choice.paused && !document.hidden) {
    try {
      await refresh();
      render();
      showStatus('out', 'live');
    } catch (error) {
      broker.linksGeneration = null;
      showStatus('bad', `no answer: ${error.message}`);
    }
  }
  setTimeout(poll, Math.min(Math.max(1000, 4 * (performance.now() - started)), 5000));
}

document.addEventListener('click', ({target}) => {
  const {focus, key, name, sort} = target.closest('[data-focus], [data-sort]')?.dataset ?? {};
  if (sort) {
    const {field, descending} = choice.order;
    choice.order = {field: sort, descending: field === sort ? !descending : sort !== 'name'};
  } else if (focus !== undefined) {
    choice.focus = focus ? {kind: focus, key, name} : null;
    choice.filter = document.getElementById('filter').value = '';
  } else {
    return;
  }
  render();
});
document.getElementById('filter').addEventListener('input', ({target}) => {
  choice.filter = target.value.toLowerCase();
  render();
});
document.getElementById('pause').addEventListener('click', ({target}) => {
  choice.paused = !choice.paused;
  target.textContent = choice.paused ? 'Resume' : 'Pause';
  showStatus('quiet', 'resuming');
});
window.addEventListener('resize', render);
poll();
