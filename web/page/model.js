// What the page knows of the broker. The daemon keeps no history, so it is gathered here.

const KEPT_SAMPLES = 120;

const broker = {
  state: null,          // The last answer, for what needs no working out.
  times: [],            // Of the samples in each queue's history, oldest first.
  queues: new Map(),
  exchanges: [],
  clients: [],
  links: new Map(),     // A queue's name to the exchanges that feed it.
  chains: new Map(),    // The same for an exchange's name.
  linksGeneration: null,
  progress: new Map(),  // "client/queue" to its count of settled messages, and when that changed.
};

function remember(samples, value) {
  if (samples.push(value) > KEPT_SAMPLES) samples.shift();
}

function takeQueues(rows, elapsed) {
  const before = broker.queues;
  broker.queues = new Map();
  for (const row of rows) {
    const [name, ready, held, consumers, bytes, published, acked, requeued, dropped, dead,
           damaged] = row;
    const old = before.get(name);
    const perSecond = (now, then) => (old && elapsed > 0 ? Math.max(now - then, 0) / elapsed : 0);
    const queue = {
      name, ready, held, consumers, bytes, published, acked, requeued, dropped, dead, damaged,
      in: perSecond(published, old?.published),
      out: perSecond(acked, old?.acked),
      stuck: null,
      history: old?.history ?? {ready: [], held: [], in: [], out: []},
    };
    for (const series in queue.history) remember(queue.history[series], queue[series]);
    broker.queues.set(name, queue);
  }
}

function takeClients(rows, now, stuckSeconds) {
  const before = broker.progress;
  broker.progress = new Map();
  broker.clients = rows.map(([id, pid, name, alive, holdingRows]) => {
    const client = {id, pid, name, alive, held: 0, stuckFor: 0, holdings: new Map()};
    for (const [queueName, , held, settled] of holdingRows) {
      let still = 0;
      if (held > 0) {
        const old = before.get(`${id}/${queueName}`);
        const since = old?.settled === settled ? old.since : now;
        broker.progress.set(`${id}/${queueName}`, {settled, since});
        still = now - since;
      }
      const stuck = still >= stuckSeconds;
      client.holdings.set(queueName, {held, stuck});
      client.held += held;
      if (stuck) {
        client.stuckFor = Math.max(client.stuckFor, still);
        const queue = broker.queues.get(queueName);
        if (queue) queue.stuck ??= client;
      }
    }
    return client;
  });
}

const listIn = (map, key) => map.get(key) ?? map.set(key, []).get(key);

function takeLinks(rows, exchanges) {
  broker.links = new Map();
  broker.chains = new Map();
  for (const [exchange, destination, chained, count, ...keys] of rows) {
    listIn(chained ? broker.chains : broker.links, destination).push({exchange, count, keys});
  }
  for (const {name, alternate} of exchanges) {
    if (alternate) listIn(broker.chains, alternate).push({exchange: name, alternate: true});
  }
}

// These exchanges, and all that they feed or that feed them.
function chainedTo(names, downstream) {
  const steps = new Map();
  for (const [destination, links] of broker.chains) {
    for (const {exchange} of links) {
      const [from, to] = downstream ? [exchange, destination] : [destination, exchange];
      listIn(steps, from).push(to);
    }
  }
  const reached = new Set(names);
  for (const name of reached) steps.get(name)?.forEach(next => reached.add(next));
  return reached;
}

async function get(path) {
  const response = await fetch(path, {signal: AbortSignal.timeout(20000)});
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function refresh() {
  const state = await get('state.json');
  const exchanges = state.exchanges.map(
      ([name, type, bindings, unroutable, alternate, durable, autoDelete, internal]) =>
        ({name, type, bindings, unroutable, alternate, durable, autoDelete, internal}));
  if (state.generation !== broker.linksGeneration) {
    takeLinks(await get('links.json'), exchanges);
    broker.linksGeneration = state.generation;
  }
  takeQueues(state.queues, state.seconds - broker.times.at(-1));
  takeClients(state.clients, state.seconds, state.stuckSeconds);
  broker.exchanges = exchanges;
  remember(broker.times, state.seconds);
  broker.state = state;
}

// A queue's history ends at the newest sample, and is shorter than the rest if the queue is younger.
function summedHistory(queues, series) {
  const sums = broker.times.map(() => 0);
  for (const {history} of queues) {
    const samples = history[series];
    const start = sums.length - samples.length;
    for (let i = 0; i < samples.length; i++) sums[start + i] += samples[i];
  }
  return sums;
}
