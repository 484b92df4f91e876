// Calls of the public API, by method name, with messages in protobuf's JSON form.

import { apiKey } from "./key.js";

const RETRIES = 6;

export class ApiError extends Error {
  constructor({ reason, message }) {
    super(message);
    this.reason = reason;
  }
}

/** What a metadata `Value` holds. */
export const plainValue = (value) => value.text ?? value.number ?? value.flag;

/** A `file` travels as raw bytes, and fills the request's field at the path `at`. */
export async function call(method, request, { file, at } = {}) {
  const json = JSON.stringify(request);
  const response = file
    ? await post(`${method}?file=${at}`, new Blob([json, "\n", file]))
    : await post(method, json);
  return response.json();
}

/** Yields the replies of a streaming method. */
export async function* stream(method, request, signal) {
  const response = await post(method, JSON.stringify(request), signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const reply of lines.map((line) => JSON.parse(line))) {
      if (reply.failure) throw new ApiError(reply.failure);
      yield reply;
    }
  }
}

/** Resolves to `undefined` where the call fails for that reason. */
export const unless = (reason, called) =>
  called.catch((error) => {
    if (error.reason !== reason) throw error;
  });

export async function post(path, body, signal) {
  if (!/^[!-~]*$/.test(apiKey())) {
    throw new ApiError({ reason: "KEY_REQUIRED", message: "this API key is not valid" });
  }
  const headers = { Authorization: `Bearer ${apiKey()}` };
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(`api/${path}`, { method: "POST", headers, body, signal }).catch(
      () => unreachable("the server does not answer"),
    );
    if (response.ok) return response;
    const { failure } = await response
      .json()
      .catch(() => unreachable(`a proxy answered with status ${response.status}`));
    if (failure.reason !== "OVERLOADED" || attempt === RETRIES) throw new ApiError(failure);
    await new Promise((resume) => setTimeout(resume, 200 * 2 ** attempt));
  }
}

function unreachable(message) {
  throw new ApiError({ reason: "SERVICE_UNAVAILABLE", message });
}
