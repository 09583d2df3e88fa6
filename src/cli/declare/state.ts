import type { Command } from "commander"
import { aboutOneLoop, onDemand } from "../options.js"

/** The commands that read what loops have done. */
export function declareState(program: Command): void {
  aboutOneLoop(program.command("status").description("Show where a loop stands")).action(
    onDemand(() => import("../commands/status.js")),
  )
  aboutOneLoop(program.command("log").description("Show a loop's rounds, notes, votes and changes"))
    .option("--round <n>", "only this round, with its whole diff and check output; 0 is the baseline")
    .option("--diff", "show each round's diff, not only the files")
    .option("--history <n>", "an earlier history, by the number that the log lists it under")
    .option("--html", "print one self-contained page")
    .action(onDemand(() => import("../commands/log.js")))
  aboutOneLoop(program.command("review").description("Show what was done, what it cost and what needs a decision"))
    .option("--diff", "add the whole change, as one patch")
    .option("--all", "leave out no part, however many there are")
    .action(onDemand(() => import("../commands/review.js")))
  program
    .command("ls")
    .description("List all loops on this machine")
    .option("--prune", "delete the state of old loops, old archives and unused snapshots")
    .option("--older-than <duration>", "with --prune: what counts as old (default: 30d)")
    .option("--dry-run", "with --prune: only say what would be deleted")
    .option("--json", "print JSON")
    .action(onDemand(() => import("../commands/ls.js")))
}

/** The commands by which a person steers a loop. */
export function declareSteering(program: Command): void {
  const steer = () => import("../commands/steer.js")
  aboutOneLoop(program.command("approve").description("Answer yes to the pending question"))
    .option("--reason <text>", "words to go with it")
    .action(async (file, options) => {
      process.exitCode = (await steer()).answer(true, file, options)
    })
  aboutOneLoop(program.command("reject").description("Answer no to the pending question"))
    .option("--reason <text>", "what should change; the worker is told (required)")
    .action(async (file, options) => {
      process.exitCode = (await steer()).answer(false, file, options)
    })
  aboutOneLoop(
    program
      .command("say")
      .description("Leave a note for the next round, or a follow-up to a met loop")
      .argument("<text>", "the note, in quotes"),
  ).action(async (text, file, options) => {
    process.exitCode = (await steer()).say(text, file, options)
  })
  aboutOneLoop(program.command("stop").description("End a run cleanly, from another shell")).action(
    async (file, options) => {
      process.exitCode = await (await steer()).stop(file, options)
    },
  )
  aboutOneLoop(
    program
      .command("restore")
      .description("Bring back a round's files or what a run destroyed, after saving what is there")
      .argument("<round>", "a round's number (0 is the baseline), or a hash that a run or a restore printed"),
  ).action(onDemand(() => import("../commands/restore.js")))
}

export function declareDoctor(program: Command): void {
  program
    .command("doctor")
    .description("Show the agents, sandbox and tools that this machine has")
    .option("--json", "print JSON")
    .action(onDemand(() => import("../commands/doctor.js")))
}
