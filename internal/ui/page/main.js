import { h, update } from "./dom.js";
import { jobView } from "./job.js";
import { clustersView, jobsView } from "./lists.js";
import { route, varied } from "./route.js";

// The server's lastLook must outlast this.
const refreshInterval = 1500;

const main = document.querySelector("main"), trouble = document.querySelector("#trouble");
let request, timer, shownPath;

class Refusal extends Error {}

async function ask(path, signal) {
  const stopped = () => {
    const command = ["hrun ui", route().id].join(" ").trim();
    throw new Error(`The dashboard has stopped, or its tunnel has closed, so this page may be out of date. “${command}” starts another.`);
  };
  const response = await fetch(`api/${path}?${route().query}`, { signal }).catch(stopped);
  if (!response.ok) throw new Refusal(await response.text());
  return response.json().catch(stopped);
}

/** Shows what the address asks for. A view gives a title and a body, and says whether they are final. */
async function refresh() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const { path, section, id } = route();
  const view = section === "clusters" ? clustersView : id ? jobView : jobsView;
  try {
    const { title, body, final } = await view((what) => ask(what, signal));
    if (signal.aborted) return;
    document.title = `${title} · hrun`;
    show(path, section, body);
    trouble.hidden = true;
    main.ariaBusy = null;
    if (final) return;
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Refusal && path !== shownPath) show(path, section, []);
    trouble.textContent = error.message;
    trouble.hidden = false;
    main.ariaBusy = null;
  }
  timer = setTimeout(() => document.hidden || refresh(), refreshInterval);
}

function show(path, section, body) {
  if (path !== shownPath) scrollTo(0, 0);
  shownPath = path;
  update(main, h("main", body));
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
}

addEventListener("hashchange", () => {
  main.ariaBusy = "true";
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
main.addEventListener("input", ({ target }) => location.replace(varied({ [target.name]: target.value, offset: "" })));
refresh();
