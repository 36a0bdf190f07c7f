# A goal becomes separate changes. Each reaches you planned, at a gate of its own.
name: orchestrator
inputs: [task]
on_fail: continue
nodes:
  - id: split
    capability: scout
    prompt: |
      Split this goal into changes. Change nothing yourself: each one will be planned, approved and built by others.

      <goal>
      {{ inputs.task }}
      </goal>

      Read enough of the code to find where the work divides. Each change must leave the project working when it lands
      alone, and be small enough to review in one sitting. Use as few as that allows; a small goal is one change.

      Changes are built at the same time unless one depends on another. Add a dependency where a change needs another's
      code or would edit the same lines, and nowhere else.

      Write each `task` for someone who has not seen the goal: what to do and why, where in the code, what is left to
      other changes, and how to tell that it is done.

      Your answer is your `sw done --summary`. Start it with a few lines on how you divided the goal.
    expand: {use: planned-change, max: 8}
    retry: {max: 2, on: [result_mismatch]}
