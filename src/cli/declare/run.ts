import type { Command } from "commander"
import { aboutOneLoop, onDemand, repeated, withDeadline, withGoal } from "../options.js"

const EVENTS = "print one event a line"

const RUN_HELP = `
Examples:
  loop run --goal "fix the date parser" --check "npm test"
  loop run --tasks TODO.md --check "npm test" --branch night
  loop run fix.loop --agent codex --usd 10

Exit codes: 0 met, 1 error, 2 impossible, 3 budget spent, 4 rounds spent, 5 stalled,
6 waiting for a person, 7 yielded, 8 busy, 130 cancelled (143 on SIGTERM).`

export function declareRun(program: Command): void {
  program
    .command("init")
    .description("Write a loop that works for this project")
    .argument("[dir]", "the project folder (default: this one)")
    .option("--template <name>", "start from a template; `list` shows them")
    .option("--json", "print JSON")
    .action(onDemand(() => import("../commands/init.js")))
  const run = program.command("run").description("Work at a loop's goal until it is met")
  withGoal(aboutOneLoop(run, EVENTS), "run a loop with no file, in this folder")
    .option("--tasks <file>", "with no loop file: a loop for each item of this list, going on past those that fail")
    .option("--check <command>", "with --goal or --tasks: a command that must pass (repeats)", repeated)
    .option("--done-when <predicate>", "with --goal or --tasks: a check as in a .loop file (repeats)", repeated)
  withOverrides(run)
    .option("-n <n>", "yield after this many rounds in this run")
    .option("--fresh", "archive the history and start another; no file of yours is touched")
    .option("--force", "stop a run that holds the loop, and take over")
    .option("--wait", "stay for a person's answer instead of exiting")
    .option("--debug", "keep every prompt in the state folder")
    .addHelpText("after", RUN_HELP)
    .action(onDemand(() => import("../commands/run.js")))
  const retry = program
    .command("retry")
    .description("Take up a part that was parked")
    .argument("<part>", "its name, or its item's id")
  withOverrides(aboutOneLoop(retry, EVENTS))
    .option("--wait", "stay for a person's answer instead of exiting")
    .action(onDemand(() => import("../commands/retry.js")))
}

function withOverrides(command: Command): Command {
  return withDeadline(command)
    .option(
      "--agent <agent>",
      'the worker: claude, codex, gemini, opencode, copilot, acp:COMMAND or command:COMMAND; or a list, as in "claude, or else codex"',
    )
    .option("--model <model>", "the worker's model")
    .option("--rounds <n>", "the limit on rounds, or `unlimited`")
    .option("--usd <dollars>", "the limit on spend, or `unlimited`")
    .option("--timeout <duration>", "the limit on one agent turn, such as 45m, or `unlimited`")
    .option("--branch <name>", "commit the work on this branch, also that of a loop that is already met")
    .option("--pr", "push the branch and open a pull request")
}
