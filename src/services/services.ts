// The services of one verification or one turn, in one copy of the tree.

import type { CheckOutcome, CheckRunContext } from "../checks/outcome.js"
import { portVariable, type Service, type ServicesPlan, servicesOf } from "../plan/settings/services.js"
import { during } from "../process/steps.js"
import { SERVICE_PORTS } from "../workspace/sandbox/inlet.js"
import { openScratch } from "../workspace/scratch.js"
import type { Variables } from "../workspace/variables.js"
import { claimPort } from "./ports.js"
import { Server } from "./server.js"

/** `env` holds the loop's variables already. `spawn` confines the services. */
export interface ServicesContext extends CheckRunContext {
  variables: Variables
  /** Called after a failure. Says whether something that the loop needs was down, and is back. */
  cameBack?(): Promise<boolean>
  /** A service that is known not to start on these files. Neither it nor those after it are waited for. */
  broken?: string
}

export interface ServiceFailure {
  service: Service
  outcome: CheckOutcome
}

export type RunWithEnv = (env: NodeJS.ProcessEnv) => Promise<CheckOutcome>

/** What stands in for a check where only the services themselves are tried. */
export const NO_CHECK: RunWithEnv = async () => ({ status: "passed", summary: "it starts", output: "", ms: 0 })

/** A check that fails in more outages than this is taken to cause them. */
const MAX_RERUNS = 3

/** They start when they are first used. `stop` must be called. */
export class Services {
  /** The first service that did not start or did not stay up. */
  failure?: ServiceFailure
  /** Each gives up a port or a folder. */
  private releases: (() => void | Promise<void>)[] = []
  private servers: Server[] = []
  private started?: Promise<NodeJS.ProcessEnv>

  constructor(
    private readonly plan: ServicesPlan,
    private readonly ctx: ServicesContext,
  ) {}

  /** Starts them, and gives the environment in which programs find them. */
  env(): Promise<NodeJS.ProcessEnv> {
    this.started ??= this.start()
    return this.started
  }

  /** Runs a check among them, and again if it failed during an outage. Whether they stayed up is in `failure`. */
  async run(check: RunWithEnv, unseen = false): Promise<CheckOutcome> {
    for (let reruns = 0; ; reruns++) {
      const env = await this.env()
      for (const server of this.servers) server.record({ unseen })
      const outcome = await check(env)
      for (const server of this.servers) this.failure ??= failureOf(server, await server.laterFailure())
      if (outcome.status === "passed" && !this.failure) return outcome
      if (!(await this.ctx.cameBack?.()) || reruns === MAX_RERUNS) return this.withLogs(outcome)
      if (this.failure) await this.stop()
    }
  }

  /** As `run`, for a caller that sees only the check's outcome: that is a failure if a service is down. */
  async runAsOne(check: RunWithEnv, unseen = false): Promise<CheckOutcome> {
    const outcome = await this.run(check, unseen)
    if (!this.failure) return outcome
    const { status, summary, output } = this.failure.outcome
    // Its tests stay known, or one that needs no service would seem to fail on a baseline that lacks the server.
    return { status, summary, output: `${output}\n\n${outcome.output}`.trim(), ms: outcome.ms, tests: outcome.tests }
  }

  /** The last to start is the first to end, as it may use the others. */
  async stop(): Promise<void> {
    await this.started?.catch(() => {})
    for (const server of this.servers.splice(0).reverse()) await server.stop()
    for (const release of this.releases.splice(0)) await release()
    this.started = undefined
    this.failure = undefined
  }

  private async start(): Promise<NodeJS.ProcessEnv> {
    const { ctx } = this
    const services = servicesOf(this.plan)
    if (services.length === 0) return ctx.env
    const ports = new Map<Service, number>()
    for (const service of services) {
      const claim = await claimPort()
      this.releases.push(claim.release)
      ports.set(service, claim.port)
    }
    const named = Object.fromEntries(Array.from(ports, ([service, port]) => [portVariable(service), String(port)]))
    // The others stay as they are in `env`, where a search path may have been pointed into a copy.
    const portless = ctx.variables()
    const withPorts = Object.entries(ctx.variables(named)).filter(([name, value]) => value !== portless[name])
    const env = { ...ctx.env, ...Object.fromEntries(withPorts), ...named, [SERVICE_PORTS]: [...ports.values()].join() }
    for (const [service, port] of ports) {
      if (this.failure || ctx.signal.aborted || service.name === ctx.broken) break
      const scratch = await openScratch()
      this.releases.push(scratch.dispose)
      const server = new Server(service, port, { ...ctx, env: { ...env, SERVICE_DIR: scratch.dir } })
      this.servers.push(server)
      this.failure = failureOf(
        server,
        await during(`waiting for the service ${service.name} to be ready`, () => server.startFailure()),
      )
    }
    return env
  }

  /** The cause of a failed request is most often in the server's log. */
  private withLogs(outcome: CheckOutcome): CheckOutcome {
    if (outcome.status === "passed" || outcome.metric) return outcome
    const logs = this.servers.flatMap((server) => {
      const text = server.service === this.failure?.service ? "" : server.recorded()
      return text ? `\n\nMeanwhile the service ${server.service.name} printed:\n${text}` : []
    })
    const serviceLogs = logs.join("")
    return serviceLogs
      ? { ...outcome, serviceLogs, output: `${outcome.output.trimEnd()}${serviceLogs}`.trim() }
      : outcome
  }
}

function failureOf({ service }: Server, outcome: CheckOutcome | undefined): ServiceFailure | undefined {
  return outcome && { service, outcome }
}
