# An experiment in a worktree of its own. Nothing lands.
name: spike
inputs: [task]
nodes:
  - id: spike
    capability: builder
    worktree: spike
    prompt: |
      This is a spike: an experiment whose result is what you learn. None of its code will land.

      <task>
      {{ inputs.task }}
      </task>

      Try the least certain part first, with the quickest code that can show whether it works, and run it. Skip polish,
      documents and tests that teach you nothing. Finding that the idea does not work is a good result.

      In your `sw done --summary`, give the answer first, then what you ran and saw, the dead ends, and what a real
      change would take. Add `--no-changes` if you left no code behind.
  - id: enough
    type: gate
    depends_on: [spike]
    prompt: Mail the agent to take the spike further, or approve to end it. Nothing lands.
