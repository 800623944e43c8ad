// The panel that shows one task: its failure, variables, changes, source and requests.

const maxRows = 300;

const toneOfTask = (task) => (task.ignored ? "ignored" : task.status);
const toneOfChange = (change) => (change.change === "deleted" ? "deleted-object" : change.change);

const section = (title, ...children) => present(children).length > 0 && h("section", {}, h("h3", {}, title), children);
const notice = (tone, text) => text && h("p.notice", { "data-tone": tone }, text);
const linesOf = (text) => text.replace(/\n$/, "").split("\n");
const pre = (text, drawLine = (line) => h("", {}, line)) => text && h("pre", {}, linesOf(text).map(drawLine));

function table(rows = [], drawCells) {
  return rows.length > 0 && [
    h("table", {}, rows.slice(0, maxRows).map((row) => h("tr", {}, drawCells(row).map((cell) => h("td", {}, cell))))),
    rows.length > maxRows && h("p.dim", {}, `and ${rows.length - maxRows} more`),
  ];
}

function diffLine(line) {
  if (line.startsWith("@@")) return h(".dim", {}, line);
  return h("", { "data-tone": { "+": "ok", "-": "failed" }[line[0]] }, line);
}

function sourceLine(line, number) {
  const [, lead, key = "", rest] = line.match(/^([\s-]*)([\w.]+:(?=\s|$))?(.*)$/s);
  const parts = rest.split(/(\{\{.*?\}\})/).map((part, i) => (i % 2 ? h("span.expression", {}, part) : part));
  return h("", { "data-line": number }, lead, key && h("span.key", {}, key), parts);
}

function drawChange(change) {
  return [h(".title", {}, badge(toneOfChange(change), change.change), h("b.clip", {}, nameOf(change))), pre(change.diff?.replace(/^--- .*\n\+\+\+ .*\n/, ""), diffLine)];
}

function drawFailure(failure) {
  return [
    notice("failed", failure.message + (failure.cause ? `\nat ${placeOf(failure.cause)}` : "")),
    failure.rc !== undefined && h("p", {}, "The command exited with ", h("b", {}, String(failure.rc)), "."),
    section("stderr", pre(failure.stderr)),
    section("stdout", pre(failure.stdout)),
    failure.httpStatus && h("p", {}, "The server answered with ", h("b", {}, String(failure.httpStatus)), "."),
    section("Reply", pre(failure.httpBody)),
    section("Variables it read", table(failure.variables, (variable) => [
      h("b.mono", {}, variable.name),
      h("span.mono", {}, variable.value),
      [variable.source, variable.file && h(".dim", {}, placeOf(variable))],
    ])),
  ];
}

function drawRequest(request) {
  const fate = request.httpStatus ? badge("failed", `HTTP ${request.httpStatus}`)
    : request.sent ? badge("running", "sent") : badge("skipped", "not sent");
  return [h("span.mono", {}, request.verb), `${nameOf(request)} ${request.subresource ?? ""}`, fate];
}

/** keep says which of a loop's items the filter lets through. */
function drawTask(task, excerpt, keep) {
  const facts = [task.module, task.role && `role ${task.role}`, task.handler && "handler", took(task.seconds),
    task.attempts && `attempt ${task.attempt} of ${task.attempts}`];
  return [
    h("section", {},
      h(".title", {}, h("h2", {}, task.name), badge(toneOfTask(task))),
      h("p.dim", {}, present(facts).join(" · "))),
    task.failure && drawFailure(task.failure),
    (task.warnings ?? []).map((warning) => notice("changed", warning)),
    section("Output", pre(task.output)),
    section("Changes", (task.changes ?? []).slice(0, maxRows).map(drawChange)),
    section("Loop items", table(task.items?.filter(keep), (item) => [
      badge(item.status), [h(".mono", {}, item.label), pre(item.output), notice("failed", item.failure?.message)],
    ])),
    task.file && section("Source", h("p.mono.dim", {}, placeOf(task)), pre(excerpt, (line, i) => sourceLine(line, task.line + i))),
    section("Requests", table(task.requests, drawRequest)),
  ];
}
