// Runs inside OpenCode. It tells the hook what happens, in Claude Code's words, and carries out its answers.
// The hook decides everything. It is called synchronously, since OpenCode awaits no event before it exits.

import { spawnSync } from "node:child_process"

const TIMEOUT_MS = 3000
const OURS = { opsConsole: true }
const HALTED = "Halted through ops-console." // Not the reason: OpenCode retries errors by their wording.
const LONG_WAIT_MS = 60_000 // OpenCode's own pauses between tries are shorter; a provider's may take hours.
const HEADLESS = process.argv.includes("run") && !process.argv.includes("--mini")
const watched = new WeakSet()

/** The hooks for one OpenCode instance. `command` is the hook's, without the process id. */
export function watch(instance, command) {
  if (watched.has(instance)) return {} // Attached for both the user and the project.
  watched.add(instance)
  const sessions = new Sessions(instance, command)
  const onCall = (act) => guarded((call, output) => act(sessions.get(call.sessionID), call, output))
  const beforeTool = onCall((session, { tool }, { args }) => session?.beforeTool(tool, args))
  const obeyHalt = ({ sessionID }) => {
    if (sessions.get(sessionID)?.root.halted) throw new DOMException(HALTED, "AbortError")
  }
  return {
    "chat.message": guarded(async ({ sessionID }, { message, parts }) => {
      if (!parts[0]?.metadata?.opsConsole) (await sessions.open(sessionID)).prompted(message, parts)
    }),
    "chat.params": obeyHalt,
    "tool.execute.before": (call, output) => beforeTool(call, output).then(() => obeyHalt(call)),
    "tool.execute.after": onCall((session, { tool, args }, result) =>
      session?.afterTool(tool, args, result?.output ?? result?.content, Boolean(result?.metadata?.exit)),
    ),
    event: guarded(({ event }) => sessions.see(event.type, event.properties)),
    dispose: guarded(() => sessions.close()),
  }
}

/** An error of ours must not fail the agent's step. */
function guarded(act) {
  return async (...args) => {
    try {
      await act(...args)
    } catch {}
  }
}

/** Those that were prompted in this instance. */
class Sessions extends Map {
  #unused = new Set() // Created here, with no history.

  constructor(instance, command) {
    super()
    this.client = instance.client
    this.directory = instance.directory
    this.command = command
  }

  async open(id) {
    if (!this.has(id)) {
      const source = this.#unused.has(id) ? "startup" : "resume"
      const { data } = await this.client.session.get({ path: { id } })
      const session = new Session(this, id, this.get(data?.parentID)?.root)
      this.set(id, session)
      if (session.isRoot) session.start(source)
    }
    return this.get(id)
  }

  see(type, facts) {
    if (type === "session.created") this.#unused.add(facts.sessionID)
    if (type === "message.updated") this.#unused.delete(facts.sessionID)
    return this.get(facts.sessionID)?.see(type, facts)
  }

  close() {
    for (const session of this.values()) if (session.isRoot) session.report("SessionEnd")
    this.clear()
  }
}

/** A subagent has a session of its own, which reports as part of its root. */
class Session {
  halted = false
  #sessions
  #id
  #prompt // The last one. Ours keep its agent and model, and so its permissions.
  #working = false
  #reply = {} // The model's last message,
  #parts = new Map() // and its parts.
  #error
  #waits = new Map() // What the root and its subagents wait for, as it was reported.
  #briefing // What the hook said at the start.

  constructor(sessions, id, root) {
    this.#sessions = sessions
    this.#id = id
    this.root = root ?? this
    this.isRoot = !root
  }

  start(source) {
    this.#briefing = this.report("SessionStart", { source })
  }

  prompted(message, parts) {
    this.#prompt = message
    if (!this.isRoot) return
    this.halted = false
    const text = [this.#briefing, this.report("UserPromptSubmit")].filter(Boolean).join("\n\n")
    this.#briefing = undefined
    const id = `${parts.at(-1).id}0` // Parts are in the order of their ids.
    if (text) parts.push({ id, sessionID: this.#id, messageID: message.id, type: "text", text })
  }

  beforeTool(tool_name, tool_input) {
    this.report("PreToolUse", { tool_name, tool_input })
    this.root.#repeatWait()
  }

  async afterTool(tool_name, tool_input, tool_response, failed) {
    const event = failed ? "PostToolUseFailure" : "PostToolUse"
    const text = this.report(event, { tool_name, tool_input, tool_response })
    this.root.#repeatWait()
    if (text) await this.#say(text, { noReply: true })
  }

  see(type, facts) {
    const { info, part } = facts
    switch (type) {
      case "message.updated":
        if (info.role !== "assistant") return
        if (info.id !== this.#reply.id) [this.#parts, this.#error] = [new Map(), undefined]
        this.#reply = info
        return
      case "message.part.updated":
        if (part.messageID !== this.#reply.id) return
        this.#parts.set(part.id, part)
        if (part.state?.status !== "error" || part.state.metadata?.interrupted) return
        return this.afterTool(part.tool, part.state.input, part.state.error, true)
      case "session.error":
        this.#error = facts.error
        return
      case "session.status":
        return this.#statusChanged(facts.status)
      case "session.compacted":
        return this.isRoot && this.report("PreCompact")
      case "permission.asked": {
        const request = { tool_name: facts.permission, tool_input: facts.patterns.join(", ") }
        return HEADLESS || this.root.#wait(facts.id, "PermissionRequest", request) // Else it answers itself.
      }
      case "question.asked": {
        const request = { notification_type: "agent_needs_input", message: facts.questions[0]?.question }
        return this.root.#wait(facts.id, "Notification", request)
      }
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        return this.root.#endWait(facts.requestID)
    }
  }

  /** Calls the hook, and returns what it has to say to the model. */
  report(hook_event_name, fields = {}) {
    const { command, directory } = this.#sessions
    const payload = {
      hook_event_name,
      session_id: this.root.#id,
      agent_id: this.isRoot ? undefined : this.#id,
      cwd: directory,
      ...fields,
    }
    const { stdout } = spawnSync(command[0], [...command.slice(1), String(process.pid)], {
      input: JSON.stringify(payload),
      stdio: ["pipe", "pipe", "ignore"],
      encoding: "utf8",
      timeout: TIMEOUT_MS,
      killSignal: "SIGKILL",
    })
    const answer = JSON.parse(stdout || "{}")
    if (answer.continue === false) this.root.halted = true
    return answer.reason ?? answer.hookSpecificOutput?.additionalContext
  }

  #wait(id, event, fields) {
    this.#waits.set(id, [event, fields])
    this.report(event, fields)
  }

  /** Calls run side by side, and one that works would hide another that waits. */
  #repeatWait() {
    const [wait] = this.#waits.values()
    if (wait) this.report(...wait)
    return Boolean(wait)
  }

  #endWait(id) {
    if (this.#waits.delete(id) && !this.#repeatWait()) this.report("WaitOver")
  }

  async #statusChanged(status) {
    this.root.#endWait(this.#id)
    if (status.type === "retry" && status.next - Date.now() > LONG_WAIT_MS) {
      const error_details = `${status.message} (try again at ${new Date(status.next).toISOString()})`
      this.root.#wait(this.#id, "StopFailure", { error: "rate_limit", error_details })
    }
    const hasStopped = this.isRoot && this.#working && status.type === "idle"
    this.#working = status.type !== "idle"
    const text = hasStopped && this.#stop()
    if (!text) return
    status.type = "busy" // `opencode run` gets this event after us, and would exit.
    try {
      await this.#say(text)
    } catch {
      // An abort says "idle" once more, so that nobody waits for a turn that never began.
      if (!this.#working) await this.#sessions.client.session.abort({ path: { id: this.#id } })
    }
  }

  #stop() {
    const error = this.#error ?? this.#reply.error
    const partsOf = (type) => [...this.#parts.values()].filter((part) => part.type === type)
    const { finish, summary } = this.#reply
    for (const id of [...this.#waits.keys()]) this.#endWait(id)
    if (error && error.name !== "MessageAbortedError") {
      const kind = error.data?.statusCode === 429 ? "rate_limit" : error.name
      return this.report("StopFailure", { error: kind, error_details: error.data?.message })
    }
    if (error || !finish || summary || partsOf("tool").some((part) => !part.metadata?.providerExecuted)) {
      return this.report("Notification", { notification_type: "idle_prompt" }) // Broken off, with no reply.
    }
    const last_assistant_message = partsOf("text").map((part) => part.text).join("\n")
    return this.report("Stop", { last_assistant_message, finish, reasoned: partsOf("reasoning").length > 0 })
  }

  /** Unless `noReply`, it returns when the model has stopped again. */
  #say(text, options = {}) {
    const { agent, model, system, format } = this.#prompt
    const parts = [{ type: "text", text, metadata: OURS }]
    const body = { agent, model, variant: model.variant, system, format, parts, ...options }
    return this.#sessions.client.session.prompt({ path: { id: this.#id }, body, throwOnError: true })
  }
}
