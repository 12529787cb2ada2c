import type { Assignment } from "./gen/rota/api/schedules/v1/run_pb.js";

/**
 * What the agent does with an assignment; put your own here. This one checks the page that the
 * routine's template names. Return the summary, throw to fail, and stop when `signal` aborts.
 */
export async function work(assignment: Assignment, signal: AbortSignal): Promise<string> {
  const url = assignment.template?.url;
  if (typeof url !== "string") {
    throw new Error("The routine's taskTemplate needs a url");
  }
  const response = await fetch(url, { signal });
  await response.body?.cancel();
  if (!response.ok) {
    throw new Error(`${url} answered ${response.status}`);
  }
  return `${url} is up`;
}
