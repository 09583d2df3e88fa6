// A stand-in for GitHub's API on loopback, for the real gh. It keeps the pull requests of one repository.
import { createServer } from "node:http"
import { text } from "node:stream/consumers"
import { onTestFinished } from "vitest"

/** gh speaks plain HTTP to this one name, and so can be sent here through its proxy setting. */
export const HOST = "github.localhost"
const TOKEN = "dummy-token"
const MAX_BODY = 65_536

export async function github() {
  const pulls = []
  /** Whatever gh asked that is not known here. */
  const unknown = []
  const repository = {
    ...{ id: "R_1", name: "app", owner: { login: "team" }, viewerPermission: "WRITE" },
    defaultBranchRef: { name: "main" },
  }

  function graphql({ query, variables }) {
    // As GitHub has answered since it removed classic projects.
    if (/projectCards/.test(query)) return { errors: [{ message: "Projects (classic) is being deprecated" }] }
    if (/createPullRequest/.test(query)) {
      if ([...variables.input.body].length > MAX_BODY) return { errors: [{ message: "Body is too long" }] }
      const url = `http://${HOST}/team/app/pull/${pulls.length + 1}`
      pulls.push({ ...variables.input, url, id: `PR_${pulls.length}`, state: "OPEN", isCrossRepository: false })
      return { data: { createPullRequest: { pullRequest: { id: pulls.at(-1).id, url } } } }
    }
    if (/pullRequests\(/.test(query)) {
      const nodes = pulls.filter(({ headRefName }) => headRefName === (variables.headBranch ?? variables.headRefName))
      return {
        data: { repository: { ...repository, pullRequests: { totalCount: nodes.length, nodes, pageInfo: {} } } },
      }
    }
    if (/query RepositoryInfo\b/.test(query)) return { data: { repository } }
    if (/query RepositoryNetwork\b/.test(query)) return { data: { viewer: { login: "me" }, repo_000: repository } }
    unknown.push(query)
    return { errors: [{ message: "Not known to the stand-in" }] }
  }

  const server = createServer(async (request, response) => {
    const answer = (status: number, body: object) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body))
    const [given, route] = [await text(request), `${request.method} ${request.url}`]
    if (request.headers.authorization !== `token ${TOKEN}`) return answer(401, { message: "Bad credentials" })
    if (route === `POST http://api.${HOST}/graphql`) return answer(200, graphql(JSON.parse(given)))
    const pull = pulls.find((_, n) => route === `PATCH http://api.${HOST}/repos/team/app/pulls/${n + 1}`)
    if (pull) return answer(200, Object.assign(pull, JSON.parse(given)))
    unknown.push(route)
    answer(404, { message: "Not Found" })
  })
  // Nothing is passed on, so no request can leave the machine.
  server.on("connect", (request, socket) => {
    unknown.push(`CONNECT ${request.url}`)
    socket.destroy()
  })
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => void server.close())
  const proxy = `http://127.0.0.1:${server.address().port}`
  const quiet = { GH_NO_UPDATE_NOTIFIER: "1", GH_NO_EXTENSION_UPDATE_NOTIFIER: "1", GH_TELEMETRY: "false" }
  return { pulls, unknown, env: { ...quiet, GH_HOST: HOST, GH_TOKEN: TOKEN, HTTP_PROXY: proxy, HTTPS_PROXY: proxy } }
}
