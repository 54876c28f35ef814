// The pages about the server's parts.
import { chart } from "./charts.js";
import { card, modelLink, numberColumn, pill, table, textColumn, tiles } from "./dom.js";
import { bytes, count, seconds } from "./format.js";

const ROWS = 25;

const modelName = textColumn("Model", model => modelLink(model.name));
const state = textColumn("State", item => pill(item.state));
const counted = (heading, key) => numberColumn(heading, item => count(item[key]));

export function workers(api) {
  const slots = ({ agent }) => agent["agent.thread_pool_size"] ?? 0;
  const list = table(
    [
      textColumn("Worker", worker => `${worker.node ? `${worker.node}/` : ""}${worker.id} (process ${worker.pid ?? "none"})`),
      state,
      counted("Models", "models"),
      counted("Requests in it", "queue_depth"),
      numberColumn("Busy slots", worker => `${slots(worker) - (worker.agent["agent.num_idle_threads"] ?? 0)} of ${slots(worker)}`),
      numberColumn("RSS", worker => bytes(worker.rss_bytes)),
      numberColumn("CPU", worker => seconds(worker.cpu_seconds)),
      numberColumn("GC pauses", worker => seconds(worker.gc_pause_seconds)),
      counted("Restarts", "restarts"),
      textColumn("Last exit", worker => worker.last_exit ?? ""),
    ],
    "Models run in the server's own process.",
  );
  const users = table(
    [modelName, numberColumn("Compute", model => seconds(model.compute_seconds)), counted("Requests", "requests")],
    "Nobody has.",
  );
  const members = table(
    [
      textColumn("Node", node => `${node.id}${node.leader ? " (leader)" : ""}`),
      state,
      textColumn("Trouble", node => node.reason ?? node.repository_error ?? (node.etcd_reachable === false ? `etcd is ${node.etcd_full ? "full" : "away"}` : "")),
      counted("Loaded", "models_loaded"),
      counted("Outstanding", "requests_outstanding"),
      numberColumn("Memory", node => (node.address ? `${bytes(node.memory_used_bytes)} of ${bytes(node.memory_capacity_bytes)}` : "")),
    ],
    "",
  );
  const cluster = card("Nodes", members.node);
  cluster.hidden = true;
  return {
    title: "Workers",
    nodes: [cluster, card("Worker processes", list.node), card("Who has used the compute slots", users.node)],
    async refresh() {
      const status = await api.get("status");
      cluster.hidden = !status.nodes;
      members.show(status.nodes ?? []);
      list.show(status.workers);
      users.show((await api.recent("models", { by: "compute", limit: ROWS })).models.filter(model => model.compute_seconds));
    },
  };
}

export function queues(api) {
  const figures = tiles();
  const list = table(
    [
      modelName,
      state,
      counted("Waiting now", "queue_depth"),
      numberColumn("Queue wait", model => seconds(model.queue_seconds)),
      counted("Requests", "requests"),
    ],
    "No request has waited.",
  );
  return {
    title: "Queues",
    nodes: [figures.node, card("Longest waits", list.node)],
    async refresh() {
      const status = await api.get("status");
      const inWorkers = key => count(status.workers.reduce((sum, worker) => sum + worker[key], 0));
      figures.show([
        ["Outstanding", count(status.requests_outstanding), "requests that have not ended"],
        ["In workers", inWorkers("queue_depth"), "requests sent and unanswered"],
        ["Waiting there", inWorkers("local_queue_depth"), "runs without a slot"],
        ["Buffered", bytes(status.buffered_bytes), "bodies and replies"],
      ]);
      list.show((await api.recent("models", { by: "queue", limit: ROWS })).models.filter(model => model.queue_seconds));
    },
  };
}

export function scheduler(api) {
  const figures = tiles();
  const memory = chart("Memory in use over time", [{ label: "in use", colour: "load_wait", value: point => point.memory_used_bytes }], bytes);
  const list = table([modelName, state, textColumn("Reason", model => model.reason ?? "")], "There are none.");
  return {
    title: "Scheduler",
    nodes: [figures.node, card("Memory", memory.node), card("Models that wait or are kept out", list.node)],
    async refresh() {
      const { scheduler: counts } = await api.get("status");
      figures.show([
        ["Active", count(counts.pending_active), "copies that wait for their turn"],
        ["Unschedulable", count(counts.pending_unschedulable), "for room or a worker"],
        ["Gated", count(counts.pending_gated), "for a quarantine or a quota"],
        ["Backoff", count(counts.pending_backoff), "after an error"],
        ["Placed", count(counts.attempts_scheduled), `${count(counts.attempts_unschedulable + counts.attempts_error)} attempts failed`],
      ]);
      const trend = await api.recent("trend");
      memory.show(trend.points.map(point => ({ ...point, step: trend.step_seconds })), trend.marks);
      const rankings = await Promise.all(
        ["unplaceable", "quarantined", "load_failed", "loading"].map(state => api.get("models", { by: "name", state, limit: ROWS })),
      );
      list.show(rankings.flatMap(ranking => ranking.models));
    },
  };
}

export function frameworks(api) {
  const list = table(
    [
      textColumn("Name", framework => framework.name),
      textColumn("State", framework => pill(framework.subscribed ? "subscribed" : "away")),
      counted("Models", "models"),
      counted("Vmodels", "vmodels"),
      counted("Event backlog", "event_backlog"),
      textColumn("Id", framework => framework.id),
    ],
    "No framework has subscribed.",
  );
  const aliases = vmodelTable();
  return {
    title: "Frameworks",
    nodes: [card("Frameworks", list.node), card("Virtual models, the first 1,000", aliases.node)],
    async refresh() {
      list.show((await api.get("frameworks")).frameworks);
      aliases.show((await api.get("vmodels")).vmodels.slice(0, 1000));
    },
  };
}

const side = (model, version) => modelLink(model, version, version ? `${model}, version ${version}` : model);

function share({ canary_percent: canary, shadow_percent: shadow, rollout, splitting }) {
  if (shadow != null) return rollout ? "rollout" : `shadow ${shadow}%`;
  return canary == null ? "" : splitting ? `${canary}%` : `0%, of ${canary}%`;
}

export function vmodelTable() {
  return table(
    [
      textColumn("Name", vmodel => modelLink(vmodel.name)),
      state,
      textColumn("Active", vmodel => side(vmodel.active, vmodel.active_version)),
      textColumn("Target", vmodel => side(vmodel.target, vmodel.target_version)),
      numberColumn("Canary", share),
      textColumn("Reason", vmodel => vmodel.reason ?? ""),
      textColumn("Owner", vmodel => vmodel.framework ?? "the operator"),
    ],
    "There are none.",
  );
}
