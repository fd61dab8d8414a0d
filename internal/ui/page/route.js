// What the page shows is all in its address, as in #/jobs/ID/logs?search=map-3, so that links and Back work.

export function route() {
  const [path, query] = location.hash.slice(2).split("?");
  const [section, id, tab] = path.split("/");
  return { path, section: section || "jobs", id, tab: tab || "overview", query: new URLSearchParams(query) };
}

/** The present address with some parameters changed. Empty ones are removed. */
export function varied(changes) {
  const { path, query } = route();
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `#/${path}?${query}`.replace(/\?$/, "");
}

export const jobAddress = (id, tab) => `#/jobs/${encodeURIComponent(id)}${tab ? `/${tab}` : ""}`;

export const logAddress = (task) => `#/jobs/${route().id}/logs?search=${task}`;
