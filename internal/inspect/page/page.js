// The page's state, where it gets its data, and how it is drawn.

const content = JSON.parse($("content").textContent);
const states = ["failing", "spinning", "waiting", "paused", "ready", "deleted"];
const keyOf = (ref) => (ref?.name ? `${ref.apiVersion} ${nameOf(ref)}` : "");

const filters = {
  all: () => true,
  changed: (task) => task.status === "changed" || task.changes?.length > 0,
  failed: (task) => task.status === "failed",
};

const view = {
  resources: [],
  state: "all",
  resource: content.open.name ? content.open : undefined,
  // answer has the chosen resource's runs, and detail one of them with its tasks.
  answer: undefined,
  detail: undefined,
  // With no run chosen, the page follows the newest. With no task, it shows the one that matters most.
  runID: undefined,
  task: undefined,
  filter: "all",
};

async function ask(path, query) {
  const response = await fetch(`/v1/${path}${location.search}`, {
    method: query ? "POST" : "GET", body: JSON.stringify(query), headers: { "Reeve-Inspect": "1" },
  });
  if (response.status === 410) return undefined;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const source = content.saved ? {
  resources: async () => content.resources ?? [],
  async runs({ resource, run }) {
    const saved = content.runs?.find((answer) => keyOf(answer.resource) === keyOf(resource));
    return saved && { ...saved, runs: saved.runs.filter(({ id }) => !run || id === run) };
  },
} : {
  resources: () => ask("resources"),
  runs: (query) => ask("runs", query),
};

async function loadResources() {
  const resources = (await source.resources()).map((resource) => ({ ...resource, key: keyOf(resource) }));
  const order = (resource) => states.indexOf(resource.state);
  view.resources = resources.sort((a, b) => order(a) - order(b) || (a.key < b.key ? -1 : 1));
  view.resource ??= view.resources[0];
  drawResources();
}

let loads = 0;

async function loadRuns() {
  const { resource } = view;
  const load = ++loads;
  const answer = resource && await source.runs({ resource, brief: true });
  const wanted = view.runID ?? answer?.runs[0]?.id;
  // A run that has ended never changes, and stays in view even after the operator has let it go.
  let { detail } = view;
  if (detail?.runs[0].id !== wanted || detail?.runs[0].outcome === "running") {
    detail = wanted && await source.runs({ resource, run: wanted, excerpts: true });
    // A repeat may have taken the run's place since the first answer.
    if (!detail && keyOf(view.detail?.resource) === keyOf(resource)) detail = view.detail;
  }
  if (load !== loads) return;
  Object.assign(view, { answer, detail });
  drawResource();
  drawRun();
}

function connected(error) {
  const text = content.saved ? `Saved at ${clock(content.saved)}` : error ? `Not connected: ${error.message}` : "● Live";
  $("connection").dataset.tone = content.saved ? "all" : error ? "failed" : "ok";
  fill($("connection"), text, () => [text]);
}

async function refresh() {
  const began = performance.now();
  if (!document.hidden || !view.answer) await loadResources().then(loadRuns).then(() => connected(), connected);
  // A large operator is asked less often, so that looking costs it little.
  if (!content.saved) setTimeout(refresh, Math.min(10000, Math.max(1000, 5 * (performance.now() - began))));
}

function chooseResource(resource) {
  Object.assign(view, { resource, runID: undefined, task: undefined });
  drawResources();
  loadRuns().catch(connected);
}

function chooseRun(index) {
  const run = view.answer?.runs[index];
  if (!run) return;
  Object.assign(view, { runID: index === 0 ? undefined : run.id, task: undefined });
  loadRuns().then(() => $("runs").children[index]?.scrollIntoView({ inline: "nearest" }), connected);
}

function chooseTask(index, filter = view.filter) {
  Object.assign(view, { task: index, filter });
  drawRun();
}

const runIndex = () => view.answer?.runs.findIndex(({ id }) => id === view.detail?.runs[0].id) ?? -1;

const resourceList = new List($("resources"), 46, (resource) => h(".row", { title: resource.why },
  mark(resource.state),
  h("", {}, h(".clip", {}, h("b", {}, resource.name)), h(".clip.dim", {}, present([resource.kind, resource.namespace]).join(" · "))),
), chooseResource);

function drawResources() {
  const count = (state) => view.resources.filter((resource) => state === "all" || resource.state === state).length;
  const counts = ["all", ...states].map((state) => [state, count(state)]).filter(([state, n]) => n || state === view.state);
  fill($("states"), [counts, view.state], () => counts.map(([state, n]) => chip(state, state === view.state, () => {
    view.state = state;
    drawResources();
  }, h("b", {}, n.toLocaleString("en")), state === "all" ? "in all" : state)));

  const words = $("search").value.toLowerCase().split(/[\s/]+/);
  const listed = view.resources.filter((resource) => (view.state === "all" || resource.state === view.state)
    && words.every((word) => resource.key.toLowerCase().includes(word)));
  const chosen = keyOf(view.resource);
  resourceList.set(listed, listed.findIndex(({ key }) => key === chosen), chosen, "No resources.");
}

const reasons = {
  "created": "The resource was created", "operator-started": "The operator started", "spec-changed": "The resource changed",
  "deleted": "The resource is being deleted", "period": "The reconcile period passed", "retry": "A retry",
  "requeue-after": "requeue_after", "rerun": "A rerun", "resumed": "The resource was resumed",
  "files-changed": "The operator's files changed",
};

function describeTrigger({ reason, object, fields, manager }) {
  const what = object ? `${object} ${reason === "child-deleted" ? "was deleted" : "changed"}` : reasons[reason] ?? reason;
  return what + (fields ? ` in ${fields.join(", ")}` : "") + (manager ? `, by ${manager}` : "");
}

function drawResource() {
  const { resource, runs = [] } = view.answer ?? {};
  const tasks = view.detail ? tasksOf(view.detail.runs[0]) : [];
  const children = runs.find((run) => run.children)?.children ?? [];
  const changes = tasks.flatMap((task) => task.changes ?? []).map((change) => [nameOf(change), change.change]);
  document.title = resource ? `${nameOf(resource)} · reeve inspect` : "reeve inspect";

  fill($("resource"), [resource, children, changes], () => {
    if (!resource) return [h("p.empty", {}, view.resource ? "No runs of this resource are kept." : "There are no resources yet.")];
    const changed = new Map(changes);
    const drawChild = (child) => chip("all", undefined, () => chooseTask(taskFor(child), "all"),
      h("span.dim", {}, child.kind), child.namespace === resource.namespace ? child.name : pathOf(child),
      changed.has(nameOf(child)) && badge(changed.get(nameOf(child))));
    return [
      h(".title", {}, h("h1.clip", {}, h("span.dim", {}, `${resource.kind} `), pathOf(resource)), badge(resource.state),
        resource.nextRun && h("span.dim.push", {}, `Next run at ${clock(resource.nextRun)}`)),
      resource.why && h("p.why", { "data-tone": resource.state }, resource.why),
      children.length > 0 && h(".children", {}, h("h3", {}, "Children"), children.slice(0, maxRows).map(drawChild)),
    ];
  });

  const chosen = runIndex();
  $("runs").setAttribute("aria-activedescendant", `runs-${chosen}`);
  fill($("runs"), [runs, chosen], () => runs.map((run, index) => {
    const tone = run.outcome === "succeeded" && run.changeCount > 0 ? "changed" : run.outcome;
    const facts = [took(run.seconds), run.changeCount ? plural(run.changeCount, "change") : "no change", run.first && "first run"];
    return h(".card", { id: `runs-${index}`, role: "option", "aria-selected": index === chosen, "data-tone": tone, onclick: () => chooseRun(index) },
      h(".title", {}, mark(tone), h("b", {}, run.outcome), run.repeats && badge("all", `×${run.repeats + 1}`),
        h("span.dim.push", {}, clock(run.started))),
      h(".trigger", {}, describeTrigger(run.trigger)),
      h(".dim.clip", {}, present(facts).join(" · ")));
  }));
}

/** A run's tasks, and then what reeve did itself, as one more. */
function tasksOf(run) {
  const own = run.changes ? [{ name: "Pruning", status: "changed", offset: run.seconds, seconds: 0, changes: run.changes }] : [];
  return [...run.tasks ?? [], ...own].map((task, index) => ({ ...task, index }));
}

/** The task that changed an object in the run in view, or else one that asked for it. */
function taskFor(object) {
  const tasks = view.detail ? tasksOf(view.detail.runs[0]) : [];
  const among = (list) => tasks.find((task) => task[list]?.some((other) => nameOf(other) === nameOf(object)));
  return (among("changes") ?? among("requests"))?.index;
}

const taskList = new List($("tasks"), 30, (task) => {
  const share = (seconds) => `${100 * seconds / (view.detail.runs[0].seconds || 1)}%`;
  return h(".row", { "data-tone": toneOfTask(task), title: task.file && placeOf(task) },
    h(".title", { style: { paddingLeft: `${16 * (task.depth ?? 0)}px` } }, mark(toneOfTask(task)), h("span.clip", {}, task.name),
      task.attempts && badge("all", `${task.attempt}/${task.attempts}`), task.handler && badge("all", "handler")),
    h(".track", {}, h("i", { style: { left: share(task.offset), width: share(task.seconds) } })),
    h(".took", {}, took(task.seconds)));
}, (task) => chooseTask(task.index));

function drawRun() {
  const run = view.detail?.runs[0];
  const tasks = run ? tasksOf(run) : [];
  const listed = tasks.filter(filters[view.filter]);
  const task = listed.find(({ index }) => index === view.task) ?? listed.find(({ status }) => status === "running")
    ?? listed.findLast((one) => filters.failed(one) && !one.ignored) ?? listed.find(filters.changed) ?? listed[0];

  fill($("summary"), run && [run.id, run.outcome], () => (run ? [
    h(".title", {}, h("h2", {}, `Run ${run.id}`), badge(run.outcome), h("span.dim.push", {}, `generation ${run.generation}`)),
    h("p.dim", {}, describeTrigger(run.trigger)),
    run.outcome !== "failed" && notice(run.outcome, run.message),
    run.unpruned && notice("changed", `Not pruned: ${run.unpruned.map(nameOf).join(", ")}, because:\n`
      + (run.doubts ?? []).map((doubt) => present([placeOf(doubt), doubt.reason]).join(": ")).join("\n")),
    run.omittedTasks && h("p.dim", {}, `${plural(run.omittedTasks, "task")} did not fit the record.`),
  ] : []));

  const counts = Object.entries(filters).map(([name, keep]) => [name, tasks.filter(keep).length]);
  fill($("filters"), [counts, view.filter], () => counts.map(([name, count]) =>
    chip(count ? name : "all", name === view.filter, () => chooseTask(view.task, name), h("b", {}, String(count)), name === "all" ? "tasks" : name)));
  fill($("scale"), run?.seconds, () => (run ? [h("span", {}, "0"), h("span", {}, took(run.seconds))] : []));

  taskList.set(listed, listed.indexOf(task), `${keyOf(view.resource)} ${view.runID} ${view.filter} ${task?.index}`,
    view.filter === "all" ? "No tasks." : `No task ${view.filter}.`);
  fill($("task"), [task, view.filter], () =>
    (task ? drawTask(task, view.detail.excerpts?.[placeOf(task)], filters[view.filter]) : []));
}

const shortcuts = {
  "/": () => $("search").focus(),
  "a": () => chooseTask(view.task, "all"),
  "c": () => chooseTask(view.task, "changed"),
  "f": () => chooseTask(view.task, "failed"),
  "[": () => chooseRun(runIndex() - 1),
  "]": () => chooseRun(runIndex() + 1),
};

document.onkeydown = (event) => {
  if (event.target === $("search") || event.ctrlKey || event.metaKey || !Object.hasOwn(shortcuts, event.key)) return;
  event.preventDefault();
  shortcuts[event.key]();
};

$("runs").onkeydown = (event) => {
  const index = stepFor(event.key, runIndex(), view.answer?.runs.length ?? 0, 5);
  if (index === undefined) return;
  event.preventDefault();
  chooseRun(index);
};

$("search").oninput = drawResources;
$("search").onkeydown = (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  $("resources").focus();
  if (resourceList.items.length > 0) chooseResource(resourceList.items[0]);
};

$("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
};

refresh();
