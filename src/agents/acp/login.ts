// Some agents refuse a session until the client has named a way to log in, even with a login or key at hand.
import { type ClientContext, methods } from "@agentclientprotocol/sdk"
import { after } from "../../process/run.js"
import { fields, list, text } from "../fields.js"
import { AUTH_REQUIRED } from "./trouble.js"

/** A method that takes longer is waiting for a person, as in a browser. */
const LOGIN_MS = 30_000

/** Wraps a request, so that one which is refused for want of a login is made once more after `authenticate`. */
export function loggingIn(agent: ClientContext, offered: unknown, env: NodeJS.ProcessEnv) {
  return async <T>(ask: () => Promise<T>): Promise<T> => {
    try {
      return await ask()
    } catch (error) {
      const methodId = fields(error).code === AUTH_REQUIRED && chooseMethod(offered, env)
      if (!methodId || !(await authenticates(agent, methodId))) throw error
      return ask()
    }
  }
}

/**
 * The method whose variable is set, as OPENAI_API_KEY for `openai-api-key`, or else the only one. Trying each in turn
 * could replace the login that the user has chosen.
 */
function chooseMethod(offered: unknown, env: NodeJS.ProcessEnv): string | undefined {
  const ids = list(offered)
    .map(fields)
    .flatMap(({ id, type }) => (type === "terminal" ? [] : text(id)))
  return ids.find((id) => env[id.toUpperCase().replaceAll("-", "_")]) ?? (ids.length === 1 ? ids[0] : undefined)
}

function authenticates(agent: ClientContext, methodId: string): Promise<boolean> {
  return new Promise((resolve) => {
    const cancelTimer = after(LOGIN_MS, () => resolve(false))
    agent
      .request(methods.agent.authenticate, { methodId })
      .then(
        () => resolve(true),
        () => resolve(false),
      )
      .finally(cancelTimer)
  })
}
