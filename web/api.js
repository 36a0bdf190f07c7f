// Talks to `sw serve`.

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  // So that the token shows in no screenshot, and goes into no bookmark.
  history.replaceState(null, "", location.pathname + location.hash);
}
const token = localStorage.getItem("token") ?? "";

/**
 * Gets, or posts if there is a body. A refusal is thrown with the server's own words.
 * @template T @param {string} path @param {object} [body] @returns {Promise<T>}
 */
export async function call(path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`api/${path}`, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  const data = await response.json();
  if (!response.ok) throw new Error(data.error);
  return data;
}

/**
 * Calls `onNews` at each change, and when the connection is made or lost. A hidden tab does not listen, since a browser
 * allows only six connections to a server.
 * @param {(isLive: boolean) => void} onNews
 */
export function listen(onNews) {
  /** @type {EventSource | undefined} */
  let source;
  const follow = () => {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(`api/events?token=${encodeURIComponent(token)}`);
    source.addEventListener("message", () => onNews(true));
    source.addEventListener("error", () => onNews(false));
  };
  document.addEventListener("visibilitychange", follow);
  follow();
}
