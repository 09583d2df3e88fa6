import { type Command, Option } from "commander"
import { aboutOneLoop, onDemand } from "../options.js"

export function declareCron(program: Command): void {
  const cron = program
    .command("cron")
    .description("Run a loop on a schedule, through this machine's scheduler or Modal")
  const add = cron
    .command("add")
    .description("Schedule a loop")
    .argument("[expr]", 'a cron expression in quotes, such as "0 2 * * *" (default: the file\'s `schedule:` line)')
    .addOption(
      new Option("--until <lifetime>", "required: end at the first settle, or stay").choices(["settled", "forever"]),
    )
    .option("--max-runs <n>", "end after this many runs (default: 3 until settled, else no limit)")
    .option("--expires <duration>", "end after this long, such as 7d (default: 24h until settled, else never)")
    .option("--env-file <path>", "NAME=value lines for each tick, such as the agent's key")
    .addOption(new Option("--backend <name>", "modal is experimental").choices(["local", "modal"]).default("local"))
    // An expression without quotes arrives as many words, and gets a message of its own.
    .allowExcessArguments()
  withToken(aboutOneLoop(add)).action(async (_expr, _file, options, command) => {
    process.exitCode = await (await import("../commands/cron-add.js")).run(command.args, options)
  })
  withToken(cron.command("list"))
    .alias("ls")
    .description("List the schedules, each with its next time and last result")
    .option("--json", "print them as JSON")
    .action(async (options) => {
      process.exitCode = (await import("../commands/cron.js")).list(options)
    })
  withToken(cron.command("remove"))
    .alias("rm")
    .description("Remove a schedule; the loop's work and history stay")
    .argument("<id>", "an id from `loop cron list`")
    .option("--json", "print the result as JSON")
    .action(async (id, options) => {
      process.exitCode = (await import("../commands/cron.js")).remove(id, options)
    })
  aboutOneLoop(cron.command("run", { hidden: true })).action(async (file, options) => {
    process.exitCode = await (await import("../commands/cron-run.js")).run(file, options)
  })
  // Users' schedulers hold this command line, so it must keep working in every later release.
  cron
    .command("tick", { hidden: true })
    .argument("<folder>", "the schedule's folder")
    .option("--json", "print where the schedule stands")
    .action(onDemand(() => import("../commands/cron-tick.js")))
}

function withToken(command: Command): Command {
  return command
    .option("--token-id <id>", "for Modal (default: MODAL_TOKEN_ID, or the login of `modal`)")
    .option("--token-secret <secret>", "for Modal (default: MODAL_TOKEN_SECRET)")
}
