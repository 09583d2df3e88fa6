// What the worker is given to read and to use.
import { TEXT, TEXTS } from "../schema.js"
import { type LineContext, type Setting, section } from "../setting.js"
import { label, lead, type Phrase, words } from "../syntax/phrase.js"
import { readName, readNames, readPhrases, SEPARATOR } from "../syntax/values.js"
import { about } from "../wording.js"

export interface ContextPlan {
  /** A file that gives the worker its plan. */
  planFile?: string
  /** Files or descriptions for the worker to start from. */
  lookAt: string[]
  /** Files or descriptions for it to take as examples. */
  examples: string[]
  /** What it may read but not change. Entries that name a file are sealed. */
  knowledge: string[]
  /** Its skills, by name or by path. */
  skills: string[]
  /** Its MCP servers, by name. */
  servers: string[]
  /** A file of lessons: read at the start, and added to at the end. */
  memoryFile?: string
}

export const CONTEXT = section<ContextPlan>(
  { plan: "context", joint: "none", bar: false },
  {
    planFile: {
      schema: TEXT,
      lines: [
        { form: 'plan from "FILE"', starts: lead("plans? from(?: the file)?"), loopOnly: true, read: readPlanFile },
      ],
      renamed: (file, to) => to.file(file),
      explain: (file) => `It follows the plan in ${file}.`,
    },
    lookAt: {
      ...thingsToRead("look at: FILES", words("look (?:at|in)(?:\\s*:)?|(?:in|files?|context)\\s*:")),
      explain: about((list) => `It is pointed to ${list}.`),
    },
    examples: {
      ...thingsToRead("examples: FILES", label("examples?")),
      explain: about((list) => `It takes ${list} as examples.`),
    },
    knowledge: {
      ...thingsToRead("knowledge: FILES", label("knowledge")),
      joint: "all",
      explain: about((list) => `It may read, but not change, ${list}.`),
    },
    skills: {
      schema: TEXTS,
      lines: [
        {
          form: "use skills: NAME, NAME",
          starts: words("uses? (?:the )?skills?(?:\\s*:)?|skills?\\s*:"),
          under: "text",
          read: readSkills,
        },
      ],
      default: [],
      merge: "list",
      renamed: (skills, to) => skills.map(to.skill),
      explain: about((list) => `Its skills: ${list}.`),
    },
    servers: {
      schema: TEXTS,
      lines: [
        { form: 'use tools from the "NAME" server', starts: lead("uses? (?:the )?tools? from"), read: readServers },
      ],
      default: [],
      merge: "list",
      userOnly: "`use tools from`",
      explain: about((list) => `Its MCP servers: ${list}.`),
    },
    memoryFile: {
      schema: TEXT,
      lines: [
        {
          form: 'remember in "FILE"',
          starts: lead("remembers? in|keeps? (?:a )?memory in"),
          read: (phrase, statement) => statement.file(readName(phrase, "the memory's file")),
        },
      ],
      renamed: (file, to) => to.file(file),
      userOnly: "`remember in`",
      explain: (file) => `Lessons are read from ${file}, and added to it at the end.`,
    },
  },
)

function thingsToRead(form: string, starts: RegExp): Setting<string[], ContextPlan> {
  // The worker is given the last failure in any case.
  const read = (phrase: Phrase): string[] =>
    readPhrases(phrase, "what to read")
      .map((entry) => entry.replace(/(?:^|\sand\s)(?:the )?last failures?\.?$/i, "").trimEnd())
      .filter(Boolean)
  return { schema: TEXTS, lines: [{ form, starts, under: "text", likeProse: true, read }], default: [], merge: "list" }
}

function readPlanFile(phrase: Phrase, statement: LineContext<ContextPlan>): string {
  if (phrase.sees(/the\s/iy)) phrase.fail("A plan can only come from a file.", 'Write `plan from "FILE"`.')
  return statement.file(readName(phrase, "the plan's file"))
}

const SKILL_MODE = words("(?:fixed|(auto|ask|none))(?=\\s*(?:,|$))")

/** LoopFlow's shorter `skills:` may open with a word that says how to find more than those listed. */
function readSkills(phrase: Phrase, statement: LineContext<ContextPlan>, opening: RegExpExecArray): string[] {
  const mode = /^use/i.test(opening[0]) ? undefined : phrase.take(SKILL_MODE)
  if (mode?.[1]) statement.warn("neither installs nor removes skills here: the worker has those that are installed.")
  return mode && phrase.done ? [] : readNames(phrase, "the skills").map((name) => statement.skill(name))
}

const THE = words("the")
const SERVER = words("(?:mcp )?servers?")

function readServers(phrase: Phrase, statement: LineContext<ContextPlan>): undefined {
  do {
    phrase.take(THE)
    statement.set("servers", [readName(phrase, "the server's name")])
    phrase.take(SERVER)
  } while (phrase.take(SEPARATOR))
}
