import * as z from "zod/mini"
import { bullets, fenced, joined, section } from "../../agents/markdown.js"
import { shell } from "../../process/run.js"

/** What the agent answers. */
export const PROPOSAL = z.object({
  loop: z.string(),
  scorecard: z._default(z.array(z.object({ row: z.string(), how: z.string() })), []),
  neverMet: z._default(z.string(), ""),
  notes: z._default(z.string(), ""),
})
export type Proposal = z.output<typeof PROPOSAL>

/** Every key is required and no other allowed, as Codex's strict mode demands. */
export const PROPOSAL_SCHEMA = z.toJSONSchema(PROPOSAL, {
  target: "draft-7",
  override: ({ jsonSchema }) => delete jsonSchema.default,
})

export interface DraftTask {
  goal: string
  /** The name that the scorecard will have beside the loop file. */
  scorecardFile: string
  testCommand?: string
  /** The command that seems to start the project's server. */
  server?: string
  /** The answer before, and what was wrong with it. */
  rejected?: { answer: string; mistakes: string[] }
}

export function draftPrompt({ goal, scorecardFile, testCommand, server, rejected }: DraftTask): string {
  return joined([
    "You are drafting a definition of done. Another agent will later work on this project, round after round, until every check that you write passes. You are in a throwaway copy: study it and run what you like, but do not do the work.",
    section("What the user wants", fenced(goal)),
    section(
      "What makes a good draft",
      bullets([
        "The goal line names an end state that can be observed.",
        "At least one check fails now, and passes only when the goal is really met. Keep the existing tests as a guard.",
        "Tests that pass now say nothing of a feature or a fix: ask for `passes with a new test`. Where some fail now for other reasons, ask for `has no new failures`.",
        `Commands run in this folder through ${shell("").file} with no input, end by themselves, and use only programs that are installed. None may watch for changes, rewrite sources or snapshots, deploy, publish, delete or spend.`,
        "Where a number can be measured, measure it now, and set a target that is demanding but within reach. A time depends on the machine, so give it relative to the baseline.",
        "Where taste is involved, add a scorecard of 4 to 16 rows. Each row says what to open or run, and what a 10 and a 5 look like.",
        "If nothing could ever meet the goal as it is worded, say why in `neverMet`, and draft the nearest goal that has an end.",
      ]),
      testCommand && `The project's tests seem to run with \`${testCommand}\`.`,
      server && `Its server seems to start with \`${server}\`.`,
    ),
    section(
      "The .loop format",
      'One loop, made of these lines only. Checks may repeat, and all must pass. Inside quotes, write a quote as \\".',
      fenced(formatOf(scorecardFile)),
    ),
    rejected &&
      section(
        "Your last answer was not usable",
        fenced(rejected.answer),
        "Mend all of this, and answer in full again:",
        fenced(rejected.mistakes.join("\n\n")),
      ),
    section(
      "Your answer",
      "One JSON object, on one line, as the last thing that you say:",
      bullets([
        "`loop`: the text of the file. Empty only if no goal near this one could be met.",
        '`scorecard`: a list of `{ "row": NAME, "how": HOW TO MEASURE IT }`; empty if the loop has none.',
        "`neverMet`: why the user's goal could never be met, or empty.",
        "`notes`: a few sentences for the user on why these checks, what you measured and what they leave uncovered.",
      ]),
    ),
  ])
}

function formatOf(scorecardFile: string): string {
  return `loop "a short title":
  goal: the end state, in a sentence or two
  done when "COMMAND" passes
  done when "COMMAND" passes 3 times # against flakiness
  done when "COMMAND" passes with a new test # one that fails on the code as it is now
  done when "COMMAND" has no new failures # for a suite, compiler or linter that is red now
  done when "! grep -rn WORD src" finds nothing # exits 0 and prints nothing
  done when the test "FILE::NAME" passes # the worker may have to write it
  done when "COMMAND" reports at most 200 over 5 runs # or "at least"; one number on its last line
  done when "COMMAND" reports 20% less # than the code as it is now; or "20% more", "no more than before"
  done when every row of "${scorecardFile}" scores 8 or more
  done when a human confirms "what only a person can tell"
  set up with "COMMAND" # makes a fresh clone ready; left out, the project's own install and build are added
  serve "COMMAND" as web # a server that the checks need; it listens on $PORT, and they find that in $WEB_PORT
  needs "COMMAND" to pass # something that the worker cannot mend, such as a shared database
  look at: src/some-folder, docs/some-file.md
  show the judges: screenshots/*.png # files that a command writes
  protect: bench/** # the worker may never change these
  may change: test/some.test.js # tests whose expectations the goal changes
  keep the best # rolls back a round that worsens a number
  limits: 10 rounds, $5`
}
