import { existsSync, realpathSync } from "node:fs"
import { resolve } from "node:path"
import { hashOf } from "../plan/hash.js"

/** A loop is its project folder's real path and its name. */
export function loopId(root: string, name: string): string {
  return hashOf([realFolder(root), name]).slice(0, 12)
}

export function treeId(top: string): string {
  return hashOf(realFolder(top)).slice(0, 12)
}

export function realFolder(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : resolve(path)
}

/** The files in a loop's state folder, relative to it. */
export const FILES = {
  identity: "loop.json",
  journal: "journal.jsonl",
  checkpoint: "checkpoint.json",
  inbox: "inbox",
  notes: "notes",
  saves: "saves.json",
  rounds: "rounds",
  archive: "archive",
  note: (round: number): string => `notes/round-${round}.md`,
  round: (round: number): string => `rounds/${round}`,
  events: (round: number): string => `rounds/${round}/events.jsonl`,
  /** The message that an agent is still writing. */
  partial: (round: number): string => `rounds/${round}/partial.txt`,
  /** Copies of the images that the judges were shown. */
  shown: (round: number): string => `rounds/${round}/shown`,
} as const
