import type { Command } from "commander"

export interface OneLoopOptions {
  loop?: string
  json?: boolean
}

/** Adds `[file]`, `--loop` and `--json`. Declare a command's other arguments first. */
export function aboutOneLoop(command: Command, json = "print JSON"): Command {
  return command
    .argument("[file]", "a .loop file or a config (default: this folder's loop)")
    .option("--loop <name>", "a loop's name or id, as `loop ls` lists it")
    .option("--json", json)
}

/** The user's word that a worker may run with no sandbox. It is UNTILMET_SANDBOX=off, so what this starts hears it too. */
export function withNoSandbox(command: Command): Command {
  return command.option("--no-sandbox", "let agents and checks run with no sandbox").on("option:no-sandbox", () => {
    process.env.UNTILMET_SANDBOX = "off"
  })
}

/** Adds `--goal` and `--goal-from`. The command's code finds either in `goal`. */
export function withGoal(command: Command, what: string): Command {
  const from = command.createOption("--goal-from <file>", "as --goal, with this file's text (`-`: standard input)")
  return command
    .option("--goal <text>", what)
    .addOption(from.conflicts("goal"))
    .hook("preAction", () => {
      const file = command.getOptionValue("goalFrom")
      if (file !== undefined) command.setOptionValue("goal", { file })
    })
}

export function withDeadline(command: Command): Command {
  return command
    .option("--until <time>", "yield at this time, such as 7am, 07:00 or 2030-01-31T07:00")
    .option("--for <duration>", "yield after this long, such as 8h, or `unlimited`")
}

/** Collects a flag that may be given more than once. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value]
}

/** An action that loads its code only when it is run, which keeps `--help` fast. The code returns the exit code. */
export function onDemand(load: () => Promise<{ run(...args: never[]): number | Promise<number> }>) {
  return async (...args: unknown[]): Promise<void> => {
    // Commander adds the command itself, which would fill an optional parameter of `run`.
    process.exitCode = await (await load()).run(...(args.slice(0, -1) as never[]))
  }
}
