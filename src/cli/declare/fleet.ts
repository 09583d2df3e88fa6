import type { Command } from "commander"
import { withDeadline } from "../options.js"

const QUEUE = ["--queue <name>", "the Temporal task queue", "untilmet"] as const
const WAIT = ["--wait", "stay until the job ends, and exit with its code"] as const
const AT_ONCE = "--at-once <n>"
const USD = "--usd <amount>"

export function declareFleet(program: Command): void {
  const fleet = program.command("fleet").description("Run loops on many machines, through Temporal and a git remote")
  const commands = (): Promise<typeof import("../commands/fleet.js")> => import("../commands/fleet.js")
  const declare = (
    name: Exclude<keyof Awaited<ReturnType<typeof commands>>, "default">,
    description: string,
  ): Command =>
    fleet
      .command(name)
      .description(description)
      .action(async function (this: Command) {
        process.exitCode = await (await commands())[name](this.processedArgs, this.opts())
      })

  declare("worker", "Work on jobs from this machine, until stopped")
    .option(...QUEUE)
    .option("--slots <n>", "items to work on at a time", "1")
  withDeadline(declare("submit", "Start a job: one loop for each item of a `for each`, or a single loop"))
    .argument("[file]", "a .loop file or a config, committed (default: this folder's loop)")
    .option("--remote <remote>", "the git remote for work and state: a name or an address", "origin")
    .option("--setup <command>", "makes a fresh checkout ready, such as `npm ci`")
    .option(USD, "the budget for the whole job, or `unlimited` (default: the file's)")
    .option(AT_ONCE, "items at a time, across all workers (default: the file's)")
    .option("--id <id>", "names the job and its branches (default: the file's name and a random part)")
    .option("--slice <rounds>", "rounds that an item keeps its worker for", "3")
    .option("--lost-after <duration>", "a worker silent for this long is replaced", "60s")
    .option(...QUEUE)
    .option(...WAIT)
  declare("status", "Show the jobs, one job, or one item")
    .argument("[job]")
    .argument("[item]", "an item's key or title")
    .option(...WAIT)
  declare("approve", "Say yes to an item's question")
    .argument("<job>")
    .argument("[item...]", "keys or titles (default: the only item that is waiting)")
    .option("--all", "every item that is waiting")
    .option("--note <text>", "for the worker")
  declare("reject", "Say no to an item's question")
    .argument("<job>")
    .argument("[item...]", "keys or titles (default: the only item that is waiting)")
    .option("--all", "every item that is waiting")
    .requiredOption("--reason <text>", "for the worker")
  declare("cancel", "Stop a job, keeping its work")
    .argument("<job>")
    .option(...WAIT)
  withDeadline(declare("resume", "Go on with a job that was cancelled, or ended on its budget, its time or errors"))
    .argument("<job>")
    .option(USD, "a new budget for the whole job, counting what it has spent")
    .option(AT_ONCE, "items at a time, across all workers")
    .option(...WAIT)

  for (const command of fleet.commands) {
    if (command.name() !== "worker") command.option("--json", "print JSON")
    command
      .optionsGroup("Temporal (an API key is read from TEMPORAL_API_KEY):")
      .option("--address <host:port>", "the server (default: TEMPORAL_ADDRESS)")
      .option("--namespace <name>", "(default: TEMPORAL_NAMESPACE, else default)")
      .option("--tls", "connect with TLS; an API key or any flag below implies it")
      .option("--tls-ca <file>", "the authority that signed the server's certificate")
      .option("--tls-cert <file>", "a client certificate")
      .option("--tls-key <file>", "its key")
      .option("--tls-server-name <name>", "the name in the server's certificate")
  }
}
