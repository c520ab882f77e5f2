// Calls to the REST API with the page's own session.

export function headers() {
  const token = document.querySelector('meta[name="csrf-token"]')?.content;
  return token ? { "X-CSRF-Token": token } : {};
}

/** The answer's JSON, or null if it has none. Throws an Error with the server's `message` and `status`. */
export async function api(method, path, body, extraHeaders = {}) {
  const request = { method, headers: { ...headers(), ...extraHeaders } };
  if (body !== undefined) {
    request.headers["Content-Type"] = "application/json";
    request.body = JSON.stringify(body);
  }
  const response = await fetch(path, request).catch(() => {
    throw new Error("The server cannot be reached. Check your connection and try again.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  const message = answer?.error?.message ?? `The server answered ${response.status}. Try again in a moment.`;
  throw Object.assign(new Error(message), { status: response.status });
}
